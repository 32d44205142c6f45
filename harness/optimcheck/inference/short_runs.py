"""Short runs of an entry in the making."""

import contextlib
from collections import deque
from typing import Any

import numpy as np

from optim_db import OptimizerInfo, configs
from optim_db.options import Options

from ..checks.shared import builders
from ..core.cell import Cell
from ..core.settings import Settings
from ..judging import twins
from ..judging.laws import Law
from ..scenarios.scenario import Array, Scenario
from ..scenarios.trace import PARAM, Crash, Trace
from ..subjects.host import devices, torch_state
from ..subjects.runner import run
from ..subjects.training import Training

SHAPES = [(5, 4), (6,)]


def cell(entry: OptimizerInfo, dtype: str = "float32", impl: str | None = None) -> Cell:
    device = devices.get_probing_device(entry)
    return Cell(entry, "", impl or entry.impls[0].name, dtype, device, Settings(), "")


def scenario(
    entry: OptimizerInfo,
    options: Options | None = None,
    dtype: str = "float32",
    impl: str | None = None,
    **details: Any,
) -> Scenario:
    """A short scenario, by default with the plainest config and the first implementation."""
    options = {**configs.plainest(entry.levels), **(options or {})}
    return builders.build(cell(entry, dtype, impl), options, **{"shapes": SHAPES, **details})


def built(entry: OptimizerInfo, options: Options | None = None) -> Any:
    training = Training(scenario(entry, options))
    return training.build(training.params)


def live_state(trial: Scenario) -> dict[Any, Any]:
    """The first parameter's state as the optimizer holds it at the end, or at a crash."""
    training = Training(trial)
    with torch_state.set_for(trial), contextlib.suppress(Exception):
        deque(training.play(), maxlen=0)
    optimizer = getattr(training, "optimizer", None)
    return dict(optimizer.state.get(training.params[0], {})) if optimizer else {}


def crash_of(trial: Scenario) -> Crash | None:
    return run(trial).crash


def final(trace: Trace, name: str = "p0") -> Array:
    return trace.last[name][PARAM]


def state(trace: Trace) -> dict[str, Array]:
    """The first parameter's state after the last step."""
    last = None if trace.crash else trace.last
    return {key: values for key, values in last["p0"].items() if key != PARAM} if last else {}


def is_finite(trial: Scenario) -> bool:
    trace = run(trial)
    return all(np.isfinite(final(trace, param.name)).all() for param in trial.params)


def runs(trial: Scenario) -> bool:
    return not crash_of(trial)


def trains(trial: Scenario) -> bool:
    trace = run(trial)
    return not trace.crash and twins.moved(trace)


def obeys(law: Law, trial: Scenario) -> bool:
    outcome = law.judge(trial)
    return outcome.conclusive and not outcome.faults


def in_words(crash: Crash) -> str:
    return f"{crash.error}: {crash.message.partition(chr(10))[0][:120]}"
