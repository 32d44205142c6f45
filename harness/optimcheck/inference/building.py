"""Finding out how a class is built, where its signature does not say."""

import re
from dataclasses import replace

from optim_db import OptimizerInfo
from optim_db.options import Options

from ..scenarios import transforms
from ..scenarios.trace import Trace
from ..subjects.code.signature import keywords
from ..subjects.host import devices, ranks
from ..subjects.runner import run
from ..subjects.scripts.literals import option
from . import short_runs
from .guesses import axes_for, from_signature, is_plain


def buildable(cls: type, kwargs: Options, notes: list[str], device: str) -> OptimizerInfo:
    """The entry from its signature, changed as far as it takes to build the class on `device`."""

    def create_entry(*required: str) -> OptimizerInfo:
        entry = from_signature(cls, kwargs, required)
        impls = [impl if device == "cpu" else impl.restrict_to(device) for impl in entry.impls]
        return replace(entry, impls=impls)

    entry = with_process_group(create_entry(), notes)
    if _crashes(entry) and not entry.process_group:
        unset = [name for name, default in keywords(cls).items() if default is None]
        others = [create_entry(name) for name in unset]
        others = [other for other in others if other.kwargs != entry.kwargs]
        entry = next((other for other in others if not _crashes(other)), entry)
    if not _builds(entry) and _builds(other := replace(entry, takes="nn_parameter_list")):
        entry = other
    entry = drop_rejected_impls(entry, notes)
    guessed = {name: value for name, value in entry.kwargs.items() if name not in kwargs}
    notes += (f"assumed: {k}={option(v)}, as it has no default" for k, v in guessed.items())
    if entry.takes != "parameters":
        notes.append(f"assumed: it takes {_FIRST_ARGUMENTS[entry.takes]}, and so no groups")
    return entry


def drop_rejected_impls(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    """Remove the leading implementations that the class rejects, if a later one makes a step."""
    rejection_notes: list[str] = []
    for index, impl in enumerate(entry.impls):
        candidate = replace(entry, impls=entry.impls[index:]) if index else entry
        if not (crash := _first_step(candidate).crash):
            notes += rejection_notes
            return candidate
        if not crash.refusal:
            break
        rejection_notes.append(f"not checked: {impl.name} ({short_runs.in_words(crash)})")
    return entry


_FIRST_ARGUMENTS = {
    "nn_parameter_list": "only a list of nn.Parameter",
    "named_parameters": "named parameters, here with the names of an MLP's and a convolution's",
    "model": "a model, here with the names of an MLP's and a convolution's parameters",
}


def _builds(entry: OptimizerInfo) -> bool:
    return _first_step(entry).length > 0


def _crashes(entry: OptimizerInfo) -> bool:
    return _first_step(entry).crash is not None


def _first_step(entry: OptimizerInfo) -> Trace:
    return run(short_runs.scenario(entry, steps=1))


def with_process_group(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    crash = _first_step(entry).crash
    device = devices.get_probing_device(entry)
    if not (crash and "process group" in crash.message) or ranks.obstacle(device):
        return entry
    notes.append("assumed: it needs a process group, which has one rank except in `sharded`")
    return replace(entry, process_group=True)


def with_group_keys(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    """A class that routes each group to one of two rules says which key it misses."""
    trial = short_runs.scenario(entry)
    crash = _crashes(entry) and short_runs.crash_of(transforms.in_two_groups(trial))
    if not (crash and (key := re.search(r"\buse_\w+", crash.message))):
        return entry
    notes.append(f"assumed: every group has {key[0]}=True, and holds matrices")
    entry = replace(entry, group_keys={key[0]: True}, ndim=2)
    if entry.defaults or not _builds(entry):
        return entry
    group = short_runs.built(entry).param_groups[0]
    defaults = {k: v for k, v in group.items() if k != key[0] and is_plain(v)}
    notes.append(f"assumed: each group carries its options ({', '.join(defaults)})")
    return replace(entry, options_on_groups=True, defaults=defaults, axes=axes_for(defaults))
