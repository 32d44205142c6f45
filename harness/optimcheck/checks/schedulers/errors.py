"""Bad input raises the declared type."""

import re
from collections.abc import Iterator
from typing import Any

from optim_db import SchedulerInfo
from reference_impls.signatures import get_signature

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.host.machine import BUILD
from ...subjects.routine import Routine
from ...subjects.scheduler import Attach, NewOptimizer, routine
from ..shared.registry import of_schedulers


def nothing_declared(cell: Cell[SchedulerInfo]) -> str | None:
    declared = cell.entry.error_inputs or cell.entry.like_torch
    return None if declared else "no entry says what it refuses"


@of_schedulers(nothing_declared)
def errors(cell: Cell[SchedulerInfo]) -> Iterator[RoutineCase]:
    entry = cell.entry

    def case(label: str, run: Routine, raises: type, match: str = "", **more: Any) -> RoutineCase:
        refusal = run.calling(refuses, raises=raises.__name__, match=match, **more)
        return RoutineCase(label, [refusal.tagged({"bad input": label.rstrip("-0123456789")})])

    for index, bad in enumerate(entry.error_inputs):
        if bad.applies_to(cell, BUILD, cell.inferred):
            label = f"{'-and-'.join(bad.kwargs)}-{index}"
            yield case(label, routine(entry, bad.kwargs), bad.raises, bad.match)
    if not entry.like_torch or "(optimizer" in repr(entry.kwargs):  # its parts would refuse first
        return
    keywords = get_signature(entry.optim_cls).parameters
    if not entry.per_group or "metric" in entry.step_takes or "cycle_momentum" in keywords:
        yield case(
            "no-optimizer", routine(entry, {}), TypeError, "not an Optimizer", given="a name"
        )
    if "last_epoch" in keywords:
        yield case(
            "nothing-to-resume", routine(entry, {"last_epoch": 2}), KeyError, "not specified"
        )
    if "cycle_momentum" in keywords:
        yield case("no-momentum", routine(entry, {}, "Adagrad"), ValueError, "momentum")


def refuses(
    new_optimizer: NewOptimizer, attach: Attach, raises: str, match: str, given: Any = None
) -> None:
    refusal = None
    try:
        attach(given or new_optimizer())
    except Exception as error:
        refusal = error
    assert refusal is not None, "[accepted] accepted what its entry says it refuses"
    kinds = [kind.__name__ for kind in type(refusal).__mro__]
    assert raises in kinds, f"refused with the wrong type of error: {refusal!r}"
    assert re.search(match, str(refusal)), f"refused with the wrong message: {refusal!r}"
