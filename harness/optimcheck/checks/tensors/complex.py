"""A complex parameter steps like its `view_as_real` twin, or is refused and left untouched."""

from collections.abc import Iterator
from dataclasses import replace

from optim_db import COMPLEX
from optim_db.dtypes import real_dtype

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.events.add_group import with_group_added
from ..shared import builders
from ..shared.assertions import refuses
from ..shared.registry import check

ADVICE = ': a complex parameter. Add COMPLEX to its dtypes, or "complex" to its conventions'


def unpromised(cell: Cell) -> str | None:
    refused = not cell.supported and "complex" in cell.entry.conventions
    return f"unsupported: {cell.dtype}" if refused else None


@check(gate=("complex64",), full=COMPLEX, refusals=True, unless=[unpromised])
def complex(cell: Cell) -> Iterator[Case]:
    if not cell.supported:
        refusal = Asserts(
            refuses, {"raises": (RuntimeError, ValueError, TypeError), "advice": ADVICE}
        )
        yield Case("refusal", builders.build(cell, builders.richest(cell)), refusal)
        # One that checks as it goes, or leaves it to a kernel, has stepped the real one by then.
        for label, scenario in (*_beside_a_real_one(cell), *_between_two_dtypes(cell)):
            mixed = replace(scenario, tags={"beside": "a real parameter"})
            yield Case(f"refusal-{label}", mixed, refusal, habit="errors")
        return

    law = MatchesTwin("its view_as_real twin", viewed_as_real)
    for index, scenario in builders.for_twins(cell):
        yield Case(f"config-{index}", scenario, law)

    for label, scenario in _beside_a_real_one(cell):
        yield Case(label, replace(scenario, tags={"beside": "a real parameter"}), law)
    if not cell.entry.single_group:
        two = transforms.in_two_groups(builders.build(cell, builders.plainest(cell), steps=2))
        yield Case("added-group", with_group_added(two), law)


def _beside_a_real_one(cell: Cell) -> Iterator[tuple[str, Scenario]]:
    real = real_dtype(cell.dtype)
    for label, dtypes in (
        ("complex-first", [cell.dtype, real]),
        ("real-first", [real, cell.dtype]),
    ):
        params = builders.parameters(cell, [(5, 3), (17,)], dtypes=dtypes)
        yield label, builders.build(cell, builders.richest(cell), params=params)


def _between_two_dtypes(cell: Cell) -> Iterator[tuple[str, Scenario]]:
    """Whichever way a step goes through the dtypes of a group, a real one comes first."""
    if "float16" in cell.entry.dtypes:
        dtypes = [real_dtype(cell.dtype), cell.dtype, "float16"]
        params = builders.parameters(cell, [(5, 3), (17,), (3,)], dtypes=dtypes)
        yield "between", builders.build(cell, builders.richest(cell), params=params)


def viewed_as_real(scenario: Scenario) -> Scenario:
    return replace(
        scenario, params=tuple(replace(p, dtype=real_dtype(p.dtype)) for p in scenario.params)
    )
