"""Saving, loading and going on is the same as never stopping."""

import io
from collections.abc import Iterator
from typing import Any

import torch

from optim_db import AverageInfo

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.average import STEPS, Attach, Kept, Update, moved, new_model, routine, train
from ...subjects.routine import Readings
from ..shared.registry import of_averages


def no_state_dict(cell: Cell[AverageInfo]) -> str | None:
    return None if hasattr(cell.entry.optim_cls, "load_state_dict") else "no load_state_dict"


@of_averages(no_state_dict)
def resume(cell: Cell[AverageInfo]) -> Iterator[RoutineCase]:
    entry = cell.entry
    for index, options in enumerate(entry.configs()[: 2 if entry.reference else None]):
        plain = routine(entry, options, cell.dtype, cell.device, "a float buffer")
        stops = (plain.calling(resumed, **plain.arguments, stop=stop) for stop in range(STEPS))
        runs = [run.tagged({"resumed by": "file"}) for run in stops]
        yield RoutineCase(f"config-{index}", runs, "never stopping", plain)


def resumed(
    attach: Attach, update: Update, kept: Kept, design: Any, steps: int, stop: int
) -> Readings:
    average = attach(model := new_model(*design))
    earlier = train(average, model, update, kept, 0, stop)[:-1]
    torch.save(average.state_dict(), file := io.BytesIO())
    average = attach(model := moved(new_model(*design), steps + 1))
    average.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    return [*earlier, *train(average, model, update, kept, stop, steps)]
