"""Saving, loading and going on is the same as never stopping."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from torch.optim import Optimizer

from optim_db import DTYPES
from optim_db.features import PRESERVE_STATE_DTYPE

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.events.add_group import with_group_added
from ...subjects.events.jump_to import late_in_bfloat16
from ...subjects.events.resume import Resume, Way, from_old_checkpoint
from ...subjects.events.set_options import with_lr_change
from ...subjects.host.machine import BUILD
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, Params
from ..shared.features import has_feature
from ..shared.oracles import never_stopping
from ..shared.registry import check

WAYS: tuple[Way, ...] = get_args(Way)


@check(gate=("float32", "bfloat16"), full=DTYPES, at_shapes=True)
def resume(cell: Cell) -> Iterator[Case]:
    exactly = MatchesTwin("never stopping", never_stopping, exact=True)
    closely = MatchesTwin("never stopping", never_stopping)
    # What differs in half precision is the cast of the state as it is loaded.
    half = cell.dtype != "float32" and not cell.full
    # foreach keeps the state that forloop does, so the rarer kinds of checkpoint are tried once.
    thorough = not half and (cell.standalone or cell.is_first_impl or cell.has_own_kernel)
    for index, options in enumerate(builders.rich(cell)):
        base = builders.build(cell, options, shapes=[(3, 4), (3,)])
        for way in WAYS if thorough else WAYS[: 1 if half else 2]:
            habit = None if way in WAYS[:2] else "copying"
            yield Case(f"{way}-{index}", _resumed(base, Resume(way)), exactly, habit=habit)
        if cell.dtype != "float32" and has_feature(cell, PRESERVE_STATE_DTYPE):
            preserving = _resumed(base, Resume("file", preserve_dtypes=True))
            yield Case(f"preserved-dtypes-{index}", preserving, exactly)
        if thorough:
            for label, scenario in _rarer(base):
                yield Case(f"{label}-{index}", scenario, exactly)
        if cell.device != "cpu" and cell.implementation.exists_on("cpu", BUILD) and not half:
            yield Case(f"to-cpu-{index}", _resumed(base, Resume("file", device="cpu")), closely)
    if cell.entry.couples_parameters and not (half or subject_of(cell.entry).evaluates_loss):
        # A step size that is learnt grows only while the gradients agree.
        steady = builders.build(cell, builders.richest(cell), gradients="constant", steps=12)
        yield Case("steady", _resumed(steady, Resume("file")), exactly)
    if cell.entry.newer_keys and not half:
        plain = builders.build(cell, builders.plainest(cell), shapes=[(3, 4)])
        old = late_in_bfloat16(from_old_checkpoint(plain))
        yield Case("old-file", old, closely)
        # One that has no loader of its own may look each key up with a default as it steps.
        if cell.entry.optim_cls.__setstate__ is not Optimizer.__setstate__:
            keys = [key for key in cell.entry.newer_keys if not plain.kwargs.get(key)]
            yield Case("old-keys", plain, Asserts(restores_missing_keys, {"keys": keys}))


def restores_missing_keys(params: Params, build: Build, keys: list[str]) -> None:
    optimizer = build(params)
    saved = optimizer.state_dict()
    removed = {key: saved["param_groups"][0].pop(key) for key in keys if key in optimizer.defaults}
    optimizer.load_state_dict(saved)
    for key, value in removed.items():
        restored = optimizer.param_groups[0].get(key, "missing")
        assert bool(restored) == bool(value), (
            f"an old checkpoint does not restore {key}: {restored}"
        )


def _rarer(base: Scenario) -> Iterator[tuple[str, Scenario]]:
    at_once = replace(base, events=(Resume("file"), *base.events))
    yield "unstepped", transforms.with_tags(at_once, {"resumed by": "file, before any step"})
    if not base.entry.single_group and base.entry.coupling != "all":
        resumed = transforms.after_steps(transforms.in_two_groups(base), [1], Resume("file"))
        tags = {"resumed by": "file, before a group's first step"}
        yield "added-group", transforms.with_tags(with_group_added(resumed), tags)


def _resumed(base: Scenario, event: Resume) -> Scenario:
    """The scenario resumed after a change of lr, which only the checkpoint can tell of."""
    return with_lr_change(transforms.midway(base, event))
