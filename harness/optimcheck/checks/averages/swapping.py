"""`copy_to` puts the average into the model, and `restore` brings back what `store` saw."""

from collections.abc import Iterator
from typing import Any

import torch

from optim_db import AverageInfo

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.average import Attach, Kept, Update, moved, new_model, routine, tensors_of, train
from ..shared.closed_forms import configs_of
from ..shared.registry import of_averages


def no_methods(cell: Cell[AverageInfo]) -> str | None:
    has = all(hasattr(cell.entry.optim_cls, name) for name in ("store", "copy_to", "restore"))
    return None if has and cell.entry.takes == "parameters" else "no store, copy_to and restore"


@of_averages(no_methods)
def swapping(cell: Cell[AverageInfo]) -> Iterator[RoutineCase]:
    for index, options in enumerate(configs_of(cell.entry)[:2]):
        for extra in ("", "a frozen weight"):
            plain = routine(cell.entry, options, cell.dtype, cell.device, extra)
            run = plain.calling(swaps_and_swaps_back, **plain.arguments)
            yield RoutineCase(f"{'frozen' if extra else 'config'}-{index}", [run], optional=True)


def swaps_and_swaps_back(
    attach: Attach, update: Update, kept: Kept, design: Any, steps: int
) -> None:
    average = attach(model := new_model(*design))
    last = train(average, model, update, kept, 0, steps)[-1]
    trained = dict(moved(new_model(*design), steps).named_parameters())

    def holds(holder: Any, right: Any) -> bool:
        return all(torch.equal(x, right[name]) for name, x in tensors_of(holder, model).items())

    average.store(model.parameters())
    average.copy_to(model.parameters())
    assert holds(model, trained | last), "copy_to does not give the model the average"
    average.restore(model.parameters())
    assert holds(model, trained), "[not_restored] restore does not bring back the model's weights"
    assert holds(kept(average), last), "[swap_changes_average] a swap changes the average"
