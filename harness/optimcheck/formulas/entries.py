"""A probed entry with a formula as its reference, and with the class's state matched to that."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optim_db import OptimizerInfo, configs
from optim_db.algorithms.formula import Formula

from ..inference import short_runs
from ..inference.decoding import with_decoders
from ..judging.bounded import Untracked
from ..judging.expectations import free_running
from ..judging.laws import MatchesReference
from ..scenarios import transforms
from ..subjects.events.jump_to import JumpTo
from ..subjects.runner import run
from ..subjects.subject import subject_of
from .fitting import Fit
from .trials import Trial, other_values, same

#: A step count at which a bias correction still shows whether the class has gone there.
JUMP = 9


def held(fit: Fit) -> OptimizerInfo:
    """It varies the options that the formula reads, and leaves the others at their defaults."""
    entry = with_formula(replace(fit.entry, axes=_axes(fit)), fit.formula, fit.trials)
    names = _state_names(fit.formula, fit.trials)
    kept = {key for trial in fit.trials for move in trial.steps[-1][1] for key in move.state}
    for dtype in entry.dtypes:  # half precision may bring state of its own
        kept |= short_runs.state(run(short_runs.scenario(entry, dtype=dtype))).keys()
    count = _step_count(entry, fit.trials[0])
    entry = replace(
        entry,
        constructor_only=sorted({*entry.constructor_only, *_not_in_groups(entry)}),
        step_count=count,
        state_names={name: key for name, key in names.items() if name != key},
        scratch_state=sorted({*kept, *entry.scratch_state} - {*names.values(), count}),
    )
    return with_decoders(entry, [])


def with_formula(entry: OptimizerInfo, formula: Formula, trials: Sequence[Trial]) -> OptimizerInfo:
    """Only parameters are compared."""
    given = {*formula.options, *formula.settings}
    whole = formula.edits or not given.isdisjoint({"caution", "centralize", "max_grad_norm"})
    coupling = formula.of.coupling
    entry = replace(
        entry,
        reference=formula,
        coupling="tensor" if whole and coupling == "element" else coupling,
        effective=[],
        step_count=None,
        state_names=dict.fromkeys(_state_names(formula, trials)),
        float32_scalars=True,
        rounds_freely=True,
    )
    with contextlib.suppress(Untracked):
        for options in (*entry.configs(), *(trial.scenario.options for trial in trials)):
            list(free_running(short_runs.scenario(entry, options)))
        return entry
    return replace(entry, tolerance="spread")


def _not_in_groups(entry: OptimizerInfo) -> list[str]:
    group, subject = short_runs.built(entry).param_groups[0], subject_of(entry)
    return [name for name in configs.plainest(entry.levels) if subject.key(name) not in group]


def _axes(fit: Fit) -> dict[Any, list[Any]]:
    entry, showing = fit.entry, fit.formula.of.showing
    numbers, _ = other_values(entry, fit.formula)
    switched = {name: value for trial in fit.trials for name, value in trial.switch.items()}
    values = {name: value for name, value in numbers.items() if name != "weight_decay"} | switched
    axes: dict[Any, list[Any]] = {}
    for keys, rows in configs.restricted(entry.axes, values.keys() - showing.keys()).items():
        axes |= {keys: list(rows)} if len(keys) > 1 else {keys[0]: [row[0] for row in rows]}
    varied = configs.plainest(configs.levels_of(axes))
    for name in sorted(values.keys() - varied.keys()):
        axes[name] = [values[name]] if name in showing else [entry.defaults[name], values[name]]
    if entry.defaults.get("weight_decay") and "weight_decay" not in switched:
        axes["weight_decay"] = [0.0]
    return axes


def _state_names(formula: Formula, trials: Sequence[Trial]) -> dict[str, str | None]:
    """For each of the formula's quantities, the class's key that always holds the same."""
    alike: dict[str, list[str]] = {}
    for trial in trials:
        for ours, move in trial.states(formula):
            for name, value in ours.items():
                keys = alike.setdefault(name, sorted(move.state, key=name.__ne__))
                is_array = isinstance(value, np.ndarray | np.floating) and not name.startswith("_")
                keys[:] = [
                    k for k in keys if is_array and k in move.state and same(value, move.state[k])
                ]
    return {name: next(iter(keys), None) for name, keys in alike.items()}


def _step_count(entry: OptimizerInfo, trial: Trial) -> str | None:
    """The key that counts its steps, if setting that is all it takes to skip ahead."""
    first = [moves[0].state for _, moves in trial.steps]
    for key in first[0]:
        if all(np.array_equal(state.get(key, ()), t) for t, state in enumerate(first, 1)):
            counting = replace(entry, step_count=key, scratch_state=[])
            scenario = short_runs.scenario(counting, configs.richest(entry.levels))
            outcome = MatchesReference().judge(transforms.midway(scenario, JumpTo(JUMP)))
            return key if outcome.verdict == "right" else None
    return None
