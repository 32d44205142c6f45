"""Finding out how a class is stepped, and what it takes.

Each function returns a better entry, and notes what it assumed or had to leave out.
"""

import itertools
import re
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from optim_db import COMPLEX, FLOATING, Impl, OptimizerInfo, Skip, configs
from optim_db.options import Options, spelt

from ..scenarios.scenario import Scenario
from ..scenarios.trace import Crash
from ..subjects.code.compiler_calls import references_compiler
from ..subjects.code.signature import REQUIRED, keywords
from ..subjects.host import torch_state, triton
from ..subjects.runner import run, run_afresh
from ..subjects.subject import subject_of
from . import short_runs
from .guesses import is_number

_WAYS_TO_STEP: list[tuple[dict[str, Any], str]] = [
    ({}, ""),
    ({"needs_closure": True, "coupling": "all", "steps": 3}, "step needs a closure"),
    ({"needs_graph": True}, "it differentiates its gradients (create_graph)"),
    ({"gradients": ["sparse"]}, "it takes only sparse gradients"),
]
_SHAPES: list[tuple[dict[str, Any], str]] = [({}, ""), ({"ndim": 2}, "it takes only matrices")]

_WANTS_A_GPU = re.compile("cuda|driver|gpu|accelerator", re.IGNORECASE)


def detect_compiler(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    """Return `entry`, with `uncompiled` set if its class calls `torch.compile`.

    Compiling for every shape would take minutes. The source shows calls on paths that no trial
    takes, and the trials show calls in other packages.
    """

    def compiles_with(options: Options) -> bool:
        with torch_state.stance("fail_on_recompile"):
            crash = run_afresh(short_runs.scenario(entry, options)).crash
        return bool(crash and "fail_on_recompile" in crash.message)

    trials = [] if entry.probing_crash else [{}, configs.richest(entry.levels)]
    if entry.skips_everything or not hasattr(torch.compiler, "set_stance"):
        return entry
    if not (references_compiler(entry) or any(map(compiles_with, trials))):
        return entry
    notes.append("assumed: its own torch.compile may be switched off, but in `compile`")
    return replace(entry, uncompiled=True)


def with_protocol(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    """Find how it is stepped. If no way works, the entry skips everything."""
    missing = [
        k for k, v in keywords(entry.optim_cls).items() if v is REQUIRED and k not in entry.kwargs
    ]
    if missing:
        return unusable(
            entry, f"it needs {', '.join(missing)}; pass --kwargs, or write an entry", notes
        )

    crash = short_runs.crash_of(short_runs.scenario(entry))
    # A crash that comes after a step with the same inputs is no refusal of their shapes.
    stepped = run(short_runs.scenario(entry)).length > 1 and crash is not None
    # Some wait several steps before they first move. One that never does is left to the checks.
    for (works, more), (shape, shape_note), (way, way_note) in itertools.product(
        [(short_runs.trains, {}), (short_runs.trains, {"steps": 16}), (short_runs.runs, {})],
        _SHAPES[:1] if stepped else _SHAPES,
        _WAYS_TO_STEP,
    ):
        if works(short_runs.scenario(candidate := replace(entry, **{**shape, **way, **more}))):
            notes += (f"assumed: {note}" for note in (way_note, shape_note) if note)
            if crash and shape and _stumbles_on_vectors(entry, crash):
                raise Broken(entry)
            if crash and shape:
                notes.append(f"not checked: other shapes ({short_runs.in_words(crash)})")
            return candidate
    crash = short_runs.crash_of(short_runs.scenario(entry))
    assert crash is not None
    if other := _with_another_start(entry, crash, notes):
        return other
    if stepped or (_is_broken(entry, crash) and not _wants_partners(entry)):
        raise Broken(entry)
    return unusable(entry, _why_not(entry, crash), notes)


def _why_not(entry: OptimizerInfo, crash: Crash) -> str:
    """What was tried, where it failed, and what its owner can do."""
    given = spelt(subject_of(entry).arguments(short_runs.scenario(entry).kwargs)) or "no options"
    if run(short_runs.scenario(entry)).length:
        stage, advice = "stepped", "write an entry whose protocol= makes one step"
    else:
        stage, advice = "built", "pass --kwargs, or write an entry whose factory= builds it"
    return (
        f"it cannot be {stage} with {given}: {short_runs.in_words(crash)} ({crash.place}); {advice}"
    )


class Broken(Exception):
    """It cannot step, through a fault of its own. The checks will say so, with this entry."""

    def __init__(self, entry: OptimizerInfo) -> None:
        self.entry = entry


def _is_broken(entry: OptimizerInfo, crash: Crash) -> bool:
    """Whether it has failed, as against wanting an input that it was not given."""
    # None, or a marker, asks for a value. Any other default that a refusal names is at fault.
    own = {name for name, value in keywords(entry.optim_cls).items() if is_number(value)}
    own -= short_runs.scenario(entry).options.keys() | subject_of(entry).arguments({}).keys()
    refuses_default = crash.refusal and not own.isdisjoint(re.findall(r"\w+", crash.message))
    return crash.cause in ("accident", "torch_limit") or refuses_default


def _wants_partners(entry: OptimizerInfo) -> bool:
    """Whether it leaves a lone parameter alone, as one for LoRA's pairs of matrices does."""
    lone = short_runs.scenario(entry, shapes=short_runs.SHAPES[:1], steps=16)
    return short_runs.runs(lone) and not short_runs.trains(lone)


def _stumbles_on_vectors(entry: OptimizerInfo, crash: Crash) -> bool:
    """Whether it crashes on them by accident, and nowhere says that it is for matrices."""
    cls = entry.optim_cls
    says = re.search(r"2-?d|two-dim|matri|muon", f"{cls.__name__} {cls.__doc__}", re.IGNORECASE)
    return not (says or crash.cause in ("refusal", "assertion"))


def _with_another_start(
    entry: OptimizerInfo, crash: Crash, notes: list[str]
) -> OptimizerInfo | None:
    """Start from the last value of an option, if it steps with that and not with the first."""
    for (key, values), (first, *others) in zip(entry.axes.items(), entry.levels, strict=True):
        if not (others and short_runs.runs(short_runs.scenario(entry, others[-1]))):
            continue
        if not crash.refusal:  # a fault: the value stays, for the checks to meet
            return replace(entry, axes={**entry.axes, key: [values[-1], *values[:-1]]})
        notes.append(f"not checked: {spelt(first)} ({short_runs.in_words(crash)})")
        return replace(entry, axes={**entry.axes, key: values[1:]})
    return None


def unusable(entry: OptimizerInfo, reason: str, notes: list[str]) -> OptimizerInfo:
    notes.append(f"not checked at all: {reason}")
    return replace(entry, skips=[Skip(reason)])


def with_accepted_values(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    """Drop the values and implementations that it refuses. A crash is left for the checks."""

    def accepted(what: str, **details: Any) -> bool:
        crash = short_runs.crash_of(short_runs.scenario(entry, steps=1, **details))
        if crash and crash.refusal:
            notes.append(f"not checked: {what} ({short_runs.in_words(crash)})")
        return not (crash and crash.refusal)

    def usable(impl: Impl) -> bool:
        # The plan says why Triton cannot run, and a GPU may take what the interpreter cannot.
        return impl.triton or accepted(impl.name, impl=impl.name)

    axes = {}
    for (key, values), levels in zip(entry.axes.items(), entry.levels, strict=True):
        axes[key] = [values[0]] + [
            value
            for value, level in zip(values[1:], levels[1:], strict=True)
            if accepted(spelt(level), options=level)
        ]
    first, *others = entry.impls
    impls = [first, *filter(usable, others)]
    return replace(entry, axes=axes, impls=[_where_it_runs(entry, i, notes) for i in impls])


def _where_it_runs(entry: OptimizerInfo, impl: Impl, notes: list[str]) -> Impl:
    """Leave Triton's kernels to GPUs, if their launch asks for one."""
    if impl.triton and not triton.obstacle(impl, "cpu"):
        crash = short_runs.crash_of(short_runs.scenario(entry, impl=impl.name, steps=1))
        if crash and (crash.refusal or _WANTS_A_GPU.search(crash.message)):
            notes.append(f"not checked: {impl.name} on a CPU ({short_runs.in_words(crash)})")
            return replace(impl, devices={"cuda": "2.0", "xpu": "2.0"})
    return impl


def with_dtypes(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    dtypes: list[str] = []
    for dtype in (*FLOATING, COMPLEX[0]):
        trial = short_runs.scenario(entry, dtype=dtype)
        crash = short_runs.crash_of(trial)
        if crash and (crash.unsupported or crash.lacks_memory):
            notes.append(f"not checked: {dtype} ({short_runs.in_words(crash)})")
        elif dtype == "float16" and not crash and _needs_other_options(entry, trial):
            notes.append("not checked: float16, which overflows or divides by 0 with the defaults")
        else:
            dtypes += COMPLEX if dtype in COMPLEX else [dtype]
    return replace(entry, dtypes=dtypes)


def _needs_other_options(entry: OptimizerInfo, trial: Scenario) -> bool:
    """Whether it is not finite. All NaN under any options is a fault, and for `dtypes` to say."""
    rich = short_runs.scenario(entry, configs.richest(entry.levels), trial.params[0].dtype)
    ruined = all(
        short_runs.runs(t) and np.isnan(short_runs.final(run(t))).all() for t in (trial, rich)
    )
    return not short_runs.is_finite(trial) and not ruined


def with_group_options(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    def stored(options: Options) -> dict[str, Any]:
        group = short_runs.built(entry, options).param_groups[0]
        return {k: _as_given(v, options.get(k)) for k, v in group.items()}

    plain, rich = configs.plainest(entry.levels), configs.richest(entry.levels)
    rich = rich if short_runs.runs(short_runs.scenario(entry, rich)) else plain
    group, other = stored(plain), stored(rich)
    held = short_runs.built(entry).param_groups[0]
    # One that the constructor converts does not mean the same in a group.
    hidden = [k for k in plain if repr((group.get(k), other.get(k))) != repr((plain[k], rich[k]))]
    hidden += [k for k in plain if k not in hidden and _is_a_warm_ups_target(entry, k)]
    if hidden:
        notes.append(f"assumed: a group cannot set {', '.join(hidden)}")

    # A default of None may be worked out from another option, which a group then sets in vain.
    derived = {
        name: other[name]
        for name, default in entry.defaults.items()
        if default is None and is_number(other.get(name)) and other[name] != group.get(name)
    }
    if derived:
        notes.append(f"assumed: {spelt(derived)}, which would follow other options")
    return replace(
        entry,
        constructor_only=hidden,
        float32_scalars=any(torch.is_tensor(held.get(name)) for name in plain),
        kwargs={**entry.kwargs, **derived},
        defaults={**entry.defaults, **derived},
    )


def _is_a_warm_ups_target(entry: OptimizerInfo, option: str) -> bool:
    """Whether it takes the constructor's value for the first steps, and the group's after them."""

    def ignores_its_group(options: Options) -> bool:
        given = short_runs.scenario(entry, options)
        other = {**given.options, option: configs.richest(entry.levels)[option]}
        on_group = replace(given, options=other, groups=({option: given.options[option]},))
        both = short_runs.runs(given) and short_runs.runs(on_group)
        return both and not np.array_equal(
            short_runs.final(run(given)), short_runs.final(run(on_group))
        )

    lengths = [k for k, value in entry.defaults.items() if "warm" in k and type(value) is int]
    if not lengths or entry.single_group:
        return False
    return ignores_its_group({}) and not ignores_its_group(dict.fromkeys(lengths, 0))


def _as_given(held: Any, given: Any) -> Any:
    """An option as it was given, if the group holds the same in a list or in a tensor."""
    if torch.is_tensor(held) and is_number(given) and held.numel() == 1:
        return given if bool(held == given) else held
    return tuple(held) if isinstance(held, list) else held
