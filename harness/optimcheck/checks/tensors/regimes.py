"""The laws hold on both sides of each size, rank and period that the optimizer's source names."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optim_db.algorithms.formula import Formula

from ...core.cell import Cell
from ...judging.laws import Case, MatchesTwin, MovesWithItsTwin, Skipped
from ...scenarios import inputs, transforms
from ...scenarios.inputs import Shape
from ...scenarios.scenario import Scenario
from ...subjects.subject import subject_of
from ..shared import builders, oracles
from ..shared.registry import check
from ..shared.thresholds import LONGEST_SIDE, makes_a_full_matrix, named_by

#: The most that is tried of each unit, in the gate and in the full profile.
LIMITS = {
    "dimensions": (6, 8),
    "elements": (2**18, 2**22),
    "tensors": (128, 1024),
    "steps": (1200, 12_000),
}
#: With no reference, these are tried whatever the source says, as kernels may hide their own.
USUAL = {"dimensions": 4, "elements": 2**15, "steps": 12}
#: The most elements for a rule that makes a matrix with a row and a column for each.
FULL_MATRIX_LIMIT = 2**10


def searches(cell: Cell) -> str | None:
    return (
        "a line search converges before this many steps"
        if subject_of(cell.entry).evaluates_loss
        else None
    )


@check(full=("float32", "bfloat16"), unless=[searches], held=True)
def regimes(cell: Cell) -> Iterator[Case]:
    named = named_by(cell)
    known = cell.entry.reference and not isinstance(cell.entry.reference, Formula)
    within: dict[str, list[int]] = {}
    for unit, limits in LIMITS.items():
        values = {*named[unit], *([] if known else [USUAL.get(unit, 0)])} - {0}
        costly = unit == "elements" and values and makes_a_full_matrix(cell)
        limit = FULL_MATRIX_LIMIT if costly else limits[cell.full]
        within[unit] = sorted(value for value in values if value <= limit)
        if (beyond := sorted(values - {*within[unit]})) and cell.is_first_impl:
            reason = f"its source names {beyond[0]:,} {unit}, and the limit is {limit:,}"
            if costly:
                reason = f"{beyond[0]:,} elements are too costly, since it squares their number"
            yield Case(f"beyond-{unit}", builders.build(cell, {}), Skipped(reason))

    if periods := within["steps"]:
        yield from _periods(cell, periods)
    if within["dimensions"] and not cell.entry.ndim:
        ranks = range(max(within["dimensions"]) + 2)
        yield from _shapes(cell, "dimensions", [(3, 4, 2, 2, 2, 2, 2, 2, 2)[:n] for n in ranks])
    for size in within["elements"]:
        yield from _shapes(cell, f"elements-{size}", _around(size, named=size in named["elements"]))
    if within["tensors"]:
        yield from _shapes(cell, "tensors", [(2, 3)] * (2 * max(within["tensors"]) + 1))


def _periods(cell: Cell, periods: list[int]) -> Iterator[Case]:
    """One run past them all, with a stop inside each and one after it."""
    steps = max(periods) + max(4, max(periods) // 8)
    if steps > cell.entry.steps:
        long = builders.build(cell, builders.richest(cell), shapes=[(4, 3), (3,)], steps=steps)
        stops = [stop for period in periods for stop in (period // 2, period + 1)]
        yield from oracles.run_and_resumed(cell, "steps", long, *stops)


def _around(size: int, named: bool) -> list[Shape]:
    """Matrices just below, at and just above a size. Some rules square the length of a side."""
    root = math.isqrt(size)
    rows = next(n for n in range(root, 0, -1) if size % n == 0)
    rows = rows if size // rows <= 4 * LONGEST_SIDE else root
    columns = -(-size // rows)
    above = (rows, columns + 1)
    if not named:
        return [(2, 3), above]
    shapes: list[Shape] = [(2, 3), (rows, columns - 1), (rows, columns), above]
    if size <= LONGEST_SIDE:
        shapes += [(size,), (size, size), (size + 1, size + 1)]
    return shapes


def _shapes(cell: Cell, label: str, shapes: list[Shape]) -> Iterator[Case]:
    scenario = builders.build(cell, builders.richest(cell), shapes=shapes, gradients="nonzero")
    if scenario.is_large or label == "tensors":
        tag = "many tensors" if label == "tensors" else "a large tensor"
        scenario = transforms.with_tags(scenario, {tag: True})
    ran, resumed = oracles.run_and_resumed(cell, label, scenario, len(scenario.steps) // 2)
    yield ran
    if not cell.entry.reference:
        yield resumed
        law = MovesWithItsTwin(MatchesTwin("a small matrix in its place", _small))
        yield Case(f"{label}-moves", scenario, law)


def _small(scenario: Scenario) -> Scenario:
    shape = inputs.with_ndim((2, 3), scenario.entry.ndim)

    def small(values: np.ndarray) -> np.ndarray:
        return values.ravel()[np.arange(math.prod(shape)) % values.size].reshape(shape)

    params = tuple(replace(param, value=small(param.value)) for param in scenario.params)
    return transforms.map_grads(replace(scenario, params=params), lambda _, __, grad: small(grad))
