"""Parameters may live in one buffer, as sharded training keeps them: joined, or as views."""

from collections.abc import Iterator
from dataclasses import replace

from optim_db import DTYPES

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin
from ...scenarios import transforms
from ...scenarios.scenario import ParameterKind
from ...subjects.kinds.flat_buffer import FLAT_BUFFER
from ..shared import builders
from ..shared.assertions import stays_inside_its_views
from ..shared.registry import check


@check(full=DTYPES)
def flat_buffer(cell: Cell) -> Iterator[Case]:
    separate = MatchesTwin(
        "separate tensors", lambda scenario: replace(scenario, kind=ParameterKind())
    )
    for index, options in enumerate(builders.rich(cell)):
        scenario = builders.build(cell, options, shapes=[(5, 3), (17,), (2,)])
        views = replace(scenario, kind=FLAT_BUFFER)
        yield Case(f"views-{index}", views, separate)
        yield Case(f"gaps-{index}", views, Asserts(stays_inside_its_views, any_options=True))
        if cell.entry.coupling == "element" and cell.entry.ndim in (None, 1):
            joined = transforms.with_tags(scenario, {"buffer": "concatenated"})
            yield Case(
                f"concatenated-{index}",
                joined,
                MatchesTwin("one concatenated parameter", transforms.concatenated),
            )
