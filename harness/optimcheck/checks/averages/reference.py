"""Every weight follows the closed form: `average += weight * (model - average)`."""

from collections.abc import Iterator
from typing import Any

import torch

from optim_db import DTYPES, AverageInfo, configs
from optim_db.options import Options

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.average import (
    STEPS,
    Attach,
    Kept,
    Update,
    averaged,
    new_model,
    routine,
    weights_in,
)
from ..shared.closed_forms import average_of, configs_of, weights_of, with_each_flag
from ..shared.registry import of_averages

#: Long enough for the usual warm-ups to reach a small decay.
SETTLING = 24


@of_averages(gate=DTYPES)
def reference(cell: Cell[AverageInfo]) -> Iterator[RoutineCase]:
    entry, thorough = cell.entry, cell.dtype == "float32" or cell.full
    name = "the reference" if entry.reference else "its weights in float64"
    if entry.claim and not entry.claim.can_update:
        trial = routine(entry, {}, "float32", "cpu")
        yield RoutineCase("first-update", [trial.calling(update_once)])
        return

    def case(label: str, options: Options, extra: str = "") -> RoutineCase:
        run = routine(entry, options, cell.dtype, cell.device, extra)
        dtypes = dict.fromkeys(("weight", "bias", "frozen"), cell.dtype) | {"other": "bfloat16"}
        weights = weights_of(entry, options, STEPS)
        expected = None if weights is None else average_of(weights, dtypes)
        return RoutineCase(label, [run], name, expected, optional=not entry.reference)

    first_axis = configs.one_at_a_time(entry.levels[:1]) if entry.reference else configs_of(entry)
    for index, options in enumerate(configs_of(entry) if thorough else first_axis):
        yield case(f"config-{index}", options)
    if not thorough:
        return
    for index, options in enumerate(first_axis):
        for extra in ("tied weights", "two dtypes", "a frozen weight"):
            yield case(f"{extra.split()[-2]}-{index}", options, extra)
    for index, edge in enumerate(entry.edges):
        yield case(f"edge-{index}", edge)
    if entry.decay and not entry.reference:
        yield from _by_its_decay(cell, entry.decay)
    if entry.reference and "forward" in vars(entry.optim_cls):
        yield RoutineCase("forward", [routine(entry, {}, "float32", "cpu").calling(forwards)])


def _by_its_decay(cell: Cell[AverageInfo], option: str) -> Iterator[RoutineCase]:
    for index, options in enumerate(with_each_flag(cell.entry)):
        plain = routine(cell.entry, options, "float64", "cpu", steps=SETTLING)
        decay = plain.options[option]
        *_, before, last = weights_of(cell.entry, options, SETTLING) or [0, 0]
        warming = last == 1 or before - 1e-6 > last > 1 - decay
        yield RoutineCase(
            f"decay-{index}",
            [plain.calling(settles_at_its_decay, **plain.arguments, decay=decay)],
            skipped=f"its warm-up takes more than {SETTLING} updates" if warming else None,
            optional=True,
        )


def settles_at_its_decay(
    attach: Attach, update: Update, kept: Kept, design: Any, steps: int, decay: float
) -> None:
    """In a warm-up, an exponential average may keep less of itself, or skip an update."""
    *early, last = (1 - w for w in weights_in(averaged(attach, update, kept, design, steps)))
    for share in (last, *(share for share in early if decay < share < 1 - 1e-6)):
        assert abs(share - decay) < 1e-6, (
            f"an update keeps another share of the average than its decay: {share:.6g}, not {decay}"
        )


def update_once(attach: Attach, update: Update) -> None:
    model = new_model("float32", "cpu", "")
    update(attach(model), model, 1)


def forwards(attach: Attach) -> None:
    class Scaling(torch.nn.Module):
        def forward(self, x: int, by: int = 1) -> int:
            return x * by

    assert attach(Scaling())(2, by=3) == 6, "calling it does not call the averaged model"
