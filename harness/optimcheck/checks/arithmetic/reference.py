"""Each implementation computes what the NumPy reference does."""

import re
from collections.abc import Iterator
from dataclasses import replace

from optim_db import DTYPES, HALF
from optim_db.devices import device_type

from ...core.cell import Cell
from ...core.formats import rounded
from ...judging.laws import Case, KeepsItsClaim, MatchesReference, Skipped, Unknown
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.registry import check, no_reference

RUGGED_STARTS = 4
#: torch uses threads above 32,768 elements.
THREADED = (131, 251)
NO_SLOPE = "small errors in half precision cannot be told from an iteration's rounding"


def nothing_to_say(cell: Cell) -> str | None:
    entry = cell.entry
    says_why = entry.departure and cell.is_first_impl and cell.dtype == "float32"
    departs = entry.claim and entry.claim.departures and cell.dtype in ("float32", "float64")
    return None if says_why or departs else no_reference(cell)


@check(gate=DTYPES, full=DTYPES, unless=[nothing_to_say], at_shapes=True, held=True)
def reference(cell: Cell) -> Iterator[Case]:
    if cell.entry.reference:
        yield from _cases(cell)
    elif cell.entry.departure:
        yield Case("departure", builders.build(cell, {}), Unknown(cell.entry.departure))
    elif not cell.shape:
        for index, found in enumerate(cell.entry.claim.departures):
            law = KeepsItsClaim(MatchesReference(), cell.entry.claim, found)
            yield Case(f"departure-{index}", _in(cell, found.scenario), law, refusable=False)


def _in(cell: Cell, trial: Scenario) -> Scenario:
    """A trial's scenario, in the cell's implementation, dtype and device."""
    params = tuple(
        replace(p, value=rounded(p.value, cell.dtype), dtype=cell.dtype, device=cell.device)
        for p in trial.params
    )
    moved = replace(trial, impl=cell.impl, params=params)
    return transforms.map_grads(moved, lambda _, __, grad: rounded(grad, cell.dtype))


def _cases(cell: Cell) -> Iterator[Case]:
    ordinary = builders.ordinary(cell)
    for index, scenario in enumerate(ordinary[:2] if _float32_speaks_for(cell) else ordinary):
        yield Case(f"config-{index}", scenario, MatchesReference())

    if cell.dtype == "float64":
        # Resyncing would forgive a drift that is smaller than rounding on each step.
        longer = builders.build(cell, builders.richest(cell), steps=3 * cell.entry.steps)
        yield Case("free-running", longer, MatchesReference(resync=False))
        yield from _searches(cell)
    if cell.dtype in ("float32", "float64"):
        # Half precision has no room for the usual eps; that belongs to `extremes`.
        yield Case("defaults", builders.build(cell, {}), MatchesReference())
    # Not all in one dtype, or one crash on it would leave that dtype without a passing cell.
    if cell.dtype == ("float32" if cell.is_first_impl else "float64") or cell.full:
        empty = builders.build(cell, builders.richest(cell), shapes=[(0, 3), (5, 3)])
        yield Case("empty", empty, MatchesReference())

    if subject_of(cell.entry).evaluates_loss:
        return  # a search over many elements starts with a step too short to judge
    if cell.dtype == "float32" or cell.implementation.single_kernel or cell.full:
        steps = 2 if cell.has_own_kernel or cell.device != "cpu" or cell.full else 1
        # A spread takes 33 runs, and as many times the memory.
        shape = THREADED if cell.entry.tolerance == "bound" or cell.full else (61, 67)
        large = builders.build(cell, builders.richest(cell), shapes=[shape], steps=steps)
        yield Case("threaded", replace(large, tags={"a large tensor": True}), MatchesReference())
    if device_type(cell.device).chunked_kernels and cell.dtype in ("float32", "bfloat16"):
        # One kernel launch takes some hundred tensors, and each block 65,536 elements of one.
        for label, shapes in (
            ("many-tensors", [(3,)] * 800),
            ("many-chunks", [(3 * 65536 + 5,), (7,)]),
        ):
            scenario = builders.build(cell, builders.richest(cell), shapes=shapes, steps=2)
            yield Case(label, scenario, MatchesReference())
    if cell.dtype in HALF:
        # From zero, a parameter's own rounding hides nothing of the update.
        zeros = builders.parameters(cell, [(61, 67)], zeros=True)
        scenario = builders.build(cell, builders.plainest(cell), params=zeros, steps=2)
        bounded = cell.entry.tolerance == "bound"
        yield Case(
            "slope", scenario, MatchesReference(slope=True) if bounded else Skipped(NO_SLOPE)
        )


def _float32_speaks_for(cell: Cell) -> bool:
    """Whether float32, or complex64, runs the same code and templated CPU kernels on every pair."""
    generic = cell.device == "cpu" and not cell.has_own_kernel and "float32" in cell.entry.dtypes
    # A spread is sharp only in float64.
    sharpest = cell.dtype == "float64" and cell.entry.tolerance == "spread"
    return cell.brief and generic and not sharpest and cell.dtype not in ("float32", "complex64")


def _searches(cell: Cell) -> Iterator[Case]:
    """Cases for an optimizer that branches on what its closure answers."""
    for name, replies in cell.entry.replies.items():
        scenario = builders.build(
            cell,
            replies.options,
            params=builders.parameters(cell, [(1,)], zeros=True),
            steps=1,
            replies=tuple(replies.answers),
            tags={"closure's answers": name},
        )
        yield Case(
            f"replies-{'-'.join(re.findall('[a-z0-9]+', name.lower()))}",
            scenario,
            MatchesReference(),
        )
    for index, change in enumerate(cell.entry.rugged):
        for start in range(RUGGED_STARTS if cell.full or not cell.entry.replies else 1):
            scenario = builders.build(
                cell,
                {**builders.plainest(cell), **change},
                variant=RUGGED_STARTS * index + start,
                shapes=[(2 - start % 2,)],  # so few meet the valley and the bumps head on
                steps=1,
                rugged=True,
                tags={"loss": "rugged"},
            )
            yield Case(f"rugged-{index}-{start}", scenario, MatchesReference())
