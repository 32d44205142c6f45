"""In half precision, updates that are too small to round still add up."""

from collections.abc import Iterator
from typing import Any

from optim_db import AverageInfo

from ...core.cell import Cell
from ...core.formats import format_of
from ...judging.routines import RoutineCase
from ...subjects.average import Attach, Kept, Update, new_model, routine, tensors_of
from ..shared.closed_forms import weights_of, with_each_flag
from ..shared.registry import of_averages

DECAY, UPDATES = 0.999, 32


@of_averages(gate=("bfloat16",))
def low_precision(cell: Cell[AverageInfo]) -> Iterator[RoutineCase]:
    entry = cell.entry
    slow = entry.edges
    if entry.decay:
        slow = [{**options, entry.decay: DECAY} for options in with_each_flag(entry)]
    for index, options in enumerate(slow):
        weights = weights_of(entry, options, 2 * UPDATES) or [1]
        small = 0 < weights[-1] < format_of(cell.dtype).unit / 2
        if small or entry.decay:
            plain = routine(entry, options, cell.dtype, cell.device)
            design, due = plain.arguments["design"], sum(weights[UPDATES:])
            yield RoutineCase(
                f"slow-{index}",
                [plain.calling(keeps_small_updates, design=design, updates=UPDATES, due=due)],
                # Each update is rounded correctly, so it is worth knowing, and no fault.
                habit="small_updates",
                skipped=None if small else f"its warm-up takes more than {2 * UPDATES} updates",
            )


def keeps_small_updates(
    attach: Attach, update: Update, kept: Kept, design: Any, updates: int, due: float
) -> None:
    """The model is 1 while any warm-up passes, and then 2."""
    model: Any = new_model(*design)
    model.weight.detach().fill_(1)
    average = attach(model)
    for step in range(1, 2 * updates + 1):
        model.weight.detach().fill_(1 + (step > updates))
        update(average, model, step)
    went = tensors_of(kept(average), model)["weight"].float().mean().item() - 1
    assert went > due / 4, (
        f"[lost_updates] the average stalls in half precision: {went:.2g} for {due:.2g}"
    )
