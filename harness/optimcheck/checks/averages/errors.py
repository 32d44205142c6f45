"""Bad input raises the declared type."""

import re
from collections.abc import Iterator

import torch

from optim_db import AverageInfo
from optim_db.options import spelt

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.average import Attach, routine
from ...subjects.host.machine import BUILD
from ..shared.registry import of_averages


def nothing_declared(cell: Cell[AverageInfo]) -> str | None:
    return None if cell.entry.error_inputs else "no entry says what it refuses"


@of_averages(nothing_declared)
def errors(cell: Cell[AverageInfo]) -> Iterator[RoutineCase]:
    for index, bad in enumerate(cell.entry.error_inputs):
        if bad.applies_to(cell, BUILD, cell.inferred):
            plain = routine(cell.entry, bad.kwargs, cell.dtype, cell.device)
            run = plain.calling(refuses, raises=bad.raises.__name__, match=bad.match)
            yield RoutineCase(f"declared-{index}", [run.tagged({"bad input": spelt(bad.kwargs)})])


def refuses(attach: Attach, raises: str, match: str) -> None:
    refusal = None
    try:
        attach(torch.nn.Linear(1, 1))
    except Exception as error:
        refusal = error
    assert refusal is not None, "[accepted] accepted what its entry says it refuses"
    kinds = [kind.__name__ for kind in type(refusal).__mro__]
    assert raises in kinds, f"refused with the wrong type of error: {refusal!r}"
    assert re.search(match, str(refusal)), f"refused with the wrong message: {refusal!r}"
