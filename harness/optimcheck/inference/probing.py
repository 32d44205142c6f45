"""The entry for a class that has none."""

import contextlib
import traceback
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from optim_db import SWITCHES, BadInput, OptimizerInfo, Skip
from optim_db.entry import MODES
from optim_db.optimizers import DATABASE
from optim_db.options import Options, spelt

from ..core import memory
from ..core.caches import Caches
from ..core.errors import HarnessError
from ..core.forking import Death
from ..scenarios.trace import Crash
from ..subjects.code.signature import keywords
from ..subjects.crashes import crash_of
from ..subjects.host import devices, torch_state
from ..subjects.host.machine import BUILD, installed
from ..subjects.runner import run
from ..subjects.subject import subject_of
from ..subjects.training import Training
from . import behaviour, building, low_bits, short_runs, support
from .guesses import from_signature, starting_from

_STAGES = (
    support.with_accepted_values,
    support.detect_compiler,
    support.with_dtypes,
    support.with_group_options,
    behaviour.with_operations,
    behaviour.with_randomness,
    behaviour.with_scratch_state,
    behaviour.with_coupling,
    behaviour.with_decay,
    behaviour.with_complex_promise,
    behaviour.with_effects,
    low_bits.with_quantised_state,
    low_bits.with_rounding,
)
#: A subclass whose updates are further than this from its base's has an algorithm of its own.
SAME_ALGORITHM = 0.1


class Inferred(NamedTuple):
    entry: OptimizerInfo
    #: What was assumed, and what could not be checked.
    notes: list[str]
    #: Its trial runs all worked, so that a formula can be fitted to it.
    probed: bool = False


def infer(
    cls: type, kwargs: Options, death: Death | None = None, inherits: bool = True
) -> Inferred:
    """Make an entry for a class. After a `death` in its trial runs, it is not run again."""
    base = _base_entry(cls, kwargs) if inherits else None
    if base and base.optim_cls is cls:
        own: Options = {"name": base.name, "dtensors": base.dtensors, "budgets": base.budgets}
        return Inferred(replace(_inherited(cls, base, kwargs), **own) if kwargs else base, [])
    with torch_state.isolated(), Caches.own(), torch_state.stance("force_eager"):
        if death:
            crash = Crash(
                error="Probing", message=death.symptom, place=death.place, code=death.code
            )
            if not base:
                return _unprobed(cls, kwargs, crash)
            return Inferred(
                replace(_inherited(cls, base, kwargs), probing_crash=crash), [_held(base)]
            )
        if not base:
            return probe(cls, kwargs)
        entry = _inherited(cls, base, kwargs)
        departure = _departure(entry, _inherited(base.optim_cls, base, kwargs))
        if departure <= SAME_ALGORITHM:
            notes = [_held(base)]
            return Inferred(support.detect_compiler(_with_its_own_defaults(entry), notes), notes)
        inferred = probe(cls, kwargs)
    note = (
        f"assumed: it is not held to its base {base.name}, from which it departs by {departure:.0%}"
    )
    return inferred._replace(notes=[note, *inferred.notes])


def _held(base: OptimizerInfo) -> str:
    return f"assumed: it computes what its base {base.name} does, and is held to that entry"


def probe(cls: type, kwargs: Options) -> Inferred:
    """Make an entry from trial runs: on the CPU, or on an accelerator if it only steps there."""
    on_cpu = _probe_on_device(cls, kwargs, "cpu")
    if on_cpu.probed or not (accelerator := devices.find_accelerator()):
        return on_cpu
    memory.lift_limit()
    on_accelerator = _probe_on_device(cls, kwargs, accelerator)
    if not on_accelerator.probed:
        return on_cpu
    note = f"not checked: the CPU, where it cannot step; it was probed on {accelerator}"
    return on_accelerator._replace(notes=[note, *on_accelerator.notes])


def _probe_on_device(cls: type, kwargs: Options, device: str) -> Inferred:
    """Make an entry from trial runs on `device`. A crash in them is a finding, or our error."""
    try:
        with torch_state.stance("force_eager"):
            return _probed(cls, kwargs, device)
    except support.Broken as broken:
        notes = ["not probed, since it cannot make a step"]
        return Inferred(support.detect_compiler(_cautious(broken.entry), notes), notes)
    except Exception as error:
        if isinstance(error, AttributeError) and type(error.obj) is cls:
            notes = []
            reason = f"it cannot be probed: AttributeError: {error}"  # it is no torch optimizer
            return Inferred(support.unusable(OptimizerInfo(cls), reason, notes), notes)
        entry = from_signature(cls, kwargs)
        with contextlib.suppress(HarnessError):
            if (crash := crash_of(error, entry, new_input=False)).cause == "accident":
                return _unprobed(cls, kwargs, crash)
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}:{place.lineno}"
        raise HarnessError(f"probing failed: {type(error).__name__}: {error} ({where})") from error


def _probed(cls: type, kwargs: Options, device: str) -> Inferred:
    notes: list[str] = []
    entry = building.buildable(cls, kwargs, notes, device)
    if entry.train_mode:
        notes.append("assumed: train() comes before the first step")
    if entry.wraps:
        notes.append("assumed: it wraps another optimizer, here plain SGD")
    for stage in (
        building.with_group_keys,
        building.with_process_group,
        support.with_protocol,
    ):
        entry = stage(entry, notes)
    if entry.skips:
        return Inferred(entry, notes[-1:])
    for stage in _STAGES:
        entry = stage(entry, notes)
    return Inferred(entry, notes, probed=True)


def _unprobed(cls: type, kwargs: Options, crash: Crash) -> Inferred:
    entry = replace(_cautious(from_signature(cls, kwargs)), probing_crash=crash)
    return Inferred(entry, [f"not probed, since a trial run failed: {short_runs.in_words(crash)}"])


def _cautious(entry: OptimizerInfo) -> OptimizerInfo:
    """The entry, held only to laws that apply whatever the class is like."""
    return replace(entry, coupling="all", dtypes=["float32"])


def _base_entry(cls: type, kwargs: Options) -> OptimizerInfo | None:
    """The entry of its nearest base in the database, if that covers all its options."""
    for base in cls.__mro__:
        for entry in DATABASE:
            if (
                entry.name == base.__name__
                and (here := installed(entry))
                and entry.optim_cls is base
            ):
                known = {*here.defaults, *keywords(base).keys() & SWITCHES}
                same = keywords(cls) == keywords(base) and kwargs.keys() <= known
                return entry if same else None
    return None


def _inherited(cls: type, base: OptimizerInfo, kwargs: Options) -> OptimizerInfo:
    dispatch = base.dispatch and replace(base.dispatch, functional=None)
    entry = replace(base, target=cls, name="", dispatch=dispatch, dtensors=False, budgets=())
    if not kwargs:
        return entry
    entry = _with_switches(entry.on(BUILD), {k: v for k, v in kwargs.items() if k in SWITCHES})
    kwargs = {name: value for name, value in kwargs.items() if name not in SWITCHES}
    # An input is bad, or an edge valid, beside the base's defaults; with others, it may not be.
    return replace(
        entry,
        kwargs=kwargs,
        defaults={**entry.defaults, **kwargs},
        axes=starting_from(entry.axes, kwargs),
        error_inputs=[
            bad for bad in entry.error_inputs if bad.zero_is_valid and not _tied(entry, bad.kwargs)
        ],
    )


def _with_switches(entry: OptimizerInfo, switches: Options) -> OptimizerInfo:
    """The entry, without the cells of the implementations that these rule out."""
    if modes := [name for name in MODES if switches.get(name)]:
        raise BadInput(f"{modes[0]} is a mode that a check sets; use --check {modes[0]}")
    asked = [name for name in ("fused", "foreach") if switches.get(name)]
    if len(asked) > 1:
        raise BadInput("fused and foreach cannot both be true")
    refused = [name for name, value in switches.items() if value is False]
    others = [i.name for i in entry.impls if (i.name not in asked if asked else i.name in refused)]
    skip = Skip(f"--kwargs has {spelt(switches)}", impls=others)
    return replace(entry, skips=[skip, *entry.skips]) if others else entry


def _tied(entry: OptimizerInfo, options: Options) -> bool:
    return any(len(axis[0]) > 1 and axis[0].keys() & options.keys() for axis in entry.levels)


def _with_its_own_defaults(entry: OptimizerInfo) -> OptimizerInfo:
    """Take the defaults from the optimizer, if its constructor hides them behind `**kwargs`."""
    if subject_of(entry).accepted_keywords() is not None:
        return entry
    here = entry.on(BUILD)
    if not short_runs.runs(bare := replace(short_runs.scenario(here), options={})):
        return entry
    training = Training(bare)
    own = training.build(training.params).defaults
    changed = {k: own[k] for k, usual in here.defaults.items() if own.get(k, usual) != usual}
    return replace(entry, defaults={**entry.defaults, **changed}) if changed else entry


def _departure(entry: OptimizerInfo, base: OptimizerInfo) -> float:
    """How far its update is from its base's, as a share of that. 0 if it cannot be told."""
    ours, theirs = (short_runs.scenario(e.on(BUILD)) for e in (entry, base))
    with contextlib.suppress(HarnessError):
        if short_runs.runs(ours) and short_runs.runs(theirs):
            expected, got = short_runs.final(run(theirs)), short_runs.final(run(ours))
            update = np.linalg.norm(expected - theirs.params[0].value)
            return float(np.nan_to_num(np.linalg.norm(got - expected) / (update or 1)))
    return 0
