"""Finding out which laws apply to a class.

A behaviour is read off the first implementation without `maximize`, and is then held against
every other case. So a bug in those cannot be mistaken for intended behaviour.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from optim_db import COMPLEX, COUPLED, DECOUPLED, HALF, Decay, OptimizerInfo, configs
from optim_db.options import Options

from ..checks.arithmetic.weight_decay import by_hand
from ..checks.tensors.complex import viewed_as_real
from ..judging.laws import MatchesTwin
from ..scenarios import transforms
from ..scenarios.scenario import Scenario
from ..subjects.code import landmarks
from ..subjects.events.set_options import with_lr_change
from ..subjects.host import torch_state
from ..subjects.host.operations import Operations
from ..subjects.runner import run, run_afresh
from ..subjects.training import Training
from . import mentions, short_runs
from .guesses import FLAGS, STEPS, decoupling_flag, is_number

FEWEST_STEPS = 4


def _richest(entry: OptimizerInfo) -> Options:
    return {k: v for k, v in configs.richest(entry.levels).items() if k != "maximize"}


def _typical(entry: OptimizerInfo, dtype: str = "float32") -> list[Scenario]:
    both = (short_runs.scenario(entry, options, dtype) for options in ({}, _richest(entry)))
    return [scenario for scenario in both if not short_runs.crash_of(scenario)]


def with_randomness(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    def draws(dtype: str) -> bool:
        trial = short_runs.scenario(replace(entry, random=entry.dtypes), dtype=dtype)
        one, other = (run_afresh(replace(trial, draws=seed)) for seed in (0, 1))
        if one.crash or other.crash:
            return False
        return not np.array_equal(short_runs.final(one), short_runs.final(other), equal_nan=True)

    halves = [dtype for dtype in entry.dtypes if dtype in HALF]
    dtypes: Sequence[str] = entry.dtypes if entry.random or draws("float32") else ()
    if not dtypes and halves and draws(halves[-1]):
        dtypes = halves
    if dtypes:
        where = "" if "float32" in dtypes else " in half precision"
        notes.append(f"assumed: it draws random numbers{where}, so runs are seeded alike")
    return replace(entry, random=dtypes)


def with_operations(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    """Learn what the torch operations of its steps give away."""
    seen: list[Operations] = []
    steps = FEWEST_STEPS
    for trial in _typical(entry):
        training = Training(trial)
        training.rebuild()
        branches = []
        for number, step in enumerate(trial.steps, 1):
            with torch_state.switched_for(trial), Operations() as operations:
                training.step(step)
            # Cases run until the last branch is first taken, such as a rectifier's.
            if operations.names not in branches:
                branches.append(operations.names)
                steps = max(steps, number)
            seen.append(operations)
    shorter = replace(entry, steps=min(steps, entry.steps))
    entry = shorter if short_runs.trains(short_runs.scenario(shorter)) else entry

    in_half = any(ops.dtypes & {torch.float16, torch.bfloat16} for ops in seen)
    if in_half:
        notes.append("assumed: it works in half precision, so only large faults show")
    # A norm may decide something only on rare data, so taking one is enough to couple a tensor.
    reduces = entry.coupling == "element" and any(ops.reduces for ops in seen)
    draws = any(ops.draws for ops in seen)
    return replace(
        entry,
        works_in_half=in_half,
        coupling="tensor" if reduces else entry.coupling,
        random=entry.dtypes if draws else (),
    )


def with_coupling(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    coupling = entry.coupling if entry.needs_closure else next(_couplings(entry), entry.coupling)
    reach = {"tensor": "whole tensor", "group": "whole group", "all": "other groups too"}
    if coupling in reach:
        notes.append(f"assumed: an element's update depends on the {reach[coupling]}")
    return replace(entry, coupling=coupling)


def _couplings(entry: OptimizerInfo) -> Iterator[str]:
    """The couplings that trial runs show, the widest first."""
    finest = "float64" if "float64" in entry.dtypes else "float32"
    # A step size that is learnt from all parameters grows only while their gradients agree.
    details: Options = {"shapes": [(5, 4), (3, 4)], "steps": max(entry.steps, STEPS)}
    pairs = [
        short_runs.scenario(entry, trial.options, finest, gradients=pattern, **details)
        for trial, pattern in zip(_typical(entry), ("constant", "mixed"), strict=False)
    ]

    def differ(a: Scenario, b: Scenario, rows: int = 5, slack: float = 0) -> bool:
        if short_runs.crash_of(a) or short_runs.crash_of(b):
            return False
        ours, theirs = (short_runs.final(run(s)).reshape(-1)[: 4 * rows] for s in (a, b))
        return not np.allclose(ours, theirs, rtol=slack, atol=slack / 100, equal_nan=True)

    def louder_neighbour(pair: Scenario) -> Scenario:
        first, second = pair.params
        changed = replace(pair, params=(first, replace(second, value=8 * second.value)))
        return transforms.map_grads(
            changed, lambda t, name, g: g if name == "p0" else g * 8 ** (t % 3)
        )

    for coupling, scenarios in (
        ("all", list(map(transforms.in_two_groups, pairs))),
        ("group", pairs),
    ):
        if any(differ(pair, louder_neighbour(pair)) for pair in scenarios):
            yield coupling
    if landmarks.switches_phase(entry) or (pairs and _scaled_by_position(pairs[0])):
        yield "group"
    for pair in pairs:
        whole = transforms.only(pair, ["p0"])

        def cut(x: np.ndarray, ndim: int = entry.ndim or 1) -> np.ndarray:
            return x[:2].reshape(2, 4) if ndim == 2 else x[:2].reshape(8)

        part = transforms.with_params(whole, value=cut(whole.params[0].value))
        if differ(
            whole, transforms.map_grads(part, lambda _, __, grad: cut(grad)), rows=2, slack=1e-6
        ):
            yield "tensor"


def _scaled_by_position(pair: Scenario) -> bool:
    """Whether a parameter's place in its group scales its step, as a layer-wise rate does."""
    runs = [transforms.first_steps(replace(pair, params=pair.params[::way]), 1) for way in (1, -1)]
    if any(map(short_runs.crash_of, runs)):
        return False
    first, second = (np.ravel(short_runs.final(run(s)) - pair.params[0].value) for s in runs)
    if not first.any():
        return False
    factor = first @ second / (first @ first)
    proportional = np.allclose(second, factor * first, rtol=1e-3, atol=0)
    return bool(proportional and factor > 0 and not np.isclose(factor, 1, rtol=1e-3))


def with_scratch_state(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    """Leave out state that differs between two runs whose parameters agree, such as a time."""
    one, other = (run_afresh(short_runs.scenario(entry)) for _ in range(2))
    if (
        one.crash
        or other.crash
        or not np.array_equal(short_runs.final(one), short_runs.final(other))
    ):
        return entry
    ours, theirs = short_runs.state(one), short_runs.state(other)
    keys = [k for k in ours if not np.array_equal(ours[k], theirs.get(k, ()), equal_nan=True)]
    if not keys:
        return entry
    notes.append(f"not checked: state {', '.join(keys)}, which no two runs agree on")
    return replace(entry, scratch_state=keys)


def with_decay(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    levels = [level for axis in entry.levels for level in axis if level.get("weight_decay")]
    decaying = [{**_richest(entry), **level} for level in levels]
    if not decaying:
        return entry
    flag = decoupling_flag(entry.defaults)
    forms = {f"decoupled if {flag}, else L2": Decay(decoupled=flag)} if flag else {}
    forms |= {"decoupled": DECOUPLED, "L2": COUPLED}
    forms |= {
        words.replace("decoupled", "decoupled, after the update", 1): replace(d, after_update=True)
        for words, d in forms.items()
        if d.decoupled
    }
    law = MatchesTwin("decay done by hand", by_hand)
    for words, decay in forms.items():
        candidate = replace(entry, decay=decay)
        if (decay is COUPLED or "lr" in entry.axes) and all(
            short_runs.obeys(law, with_lr_change(short_runs.scenario(candidate, options)))
            for options in decaying
        ):
            notes.append(f"assumed: weight decay is {words}")
            return candidate
    return entry


def with_complex_promise(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    law = MatchesTwin("its view_as_real twin", viewed_as_real)
    typical = _typical(entry, COMPLEX[0]) if COMPLEX[0] in entry.dtypes else []
    if not typical or not all(short_runs.obeys(law, trial) for trial in typical):
        return entry
    notes.append("assumed: a complex parameter is meant to step as its real view")
    return replace(entry, conventions=[habit for habit in entry.conventions if habit != "complex"])


def with_effects(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    """List the options that must act: those of a settled meaning, and those never read."""
    cls, optimizer, varied = entry.optim_cls, short_runs.built(entry), configs.richest(entry.levels)
    settled = {*FLAGS, "nesterov", decoupling_flag(entry.defaults)}
    # In a class that has two rules, these may belong to the one that no group asks for.
    settled |= set() if entry.group_keys else {"momentum", "betas", "eps"}

    def unread(name: str) -> bool:
        if name in optimizer.param_groups[0] or hasattr(optimizer, name):
            return not mentions.mentioned_after_construction(cls, name)
        # A whole number may be a size, which says how and not what it computes.
        return type(entry.defaults[name]) is not int and mentions.dropped_by_constructor(cls, name)

    changes: dict[str, Any] = {}
    for name, value in {**entry.defaults, **varied}.items():
        other = None if name in ("weight_decay", "maximize") else _another(name, value)
        if other is None or not ((name in settled and name in varied) or unread(name)):
            continue
        if name not in varied and not short_runs.runs(
            short_runs.scenario(entry, {name: other}, steps=1)
        ):
            continue  # so something reads it after all
        if mentions.disclaimed(cls, name):
            notes.append(f"assumed: {name} does nothing, as its docstring says")
        else:
            changes[name] = other
    if fixed := [name for name in entry.defaults if name not in varied and name not in changes]:
        notes.append(f"not checked: other values of {', '.join(fixed)}, except in `options`")
    return replace(entry, effective=[{name: value} for name, value in changes.items()])


def _another(name: str, value: Any) -> Any:
    """A valid value that differs from this one, or `None` if there is no telling."""
    if type(value) is bool:
        return not value
    if type(value) is int:
        return value + 1
    if type(value) is float:
        return 0.9 if name == "eps" else value / 2 or 0.1  # an eps may be only a floor
    numbers = name == "betas" and isinstance(value, tuple) and all(map(is_number, value))
    return tuple(beta / 2 for beta in value) if numbers else None
