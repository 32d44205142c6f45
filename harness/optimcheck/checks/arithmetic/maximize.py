"""Maximising a loss equals minimising its negation, with and without weight decay."""

from collections.abc import Iterator

from optim_db import DTYPES

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import has_an_effect
from ..shared.registry import check, no_option


@check(gate=("float32", "complex64"), full=DTYPES, unless=[no_option("maximize")], at_shapes=True)
def maximize(cell: Cell) -> Iterator[Case]:
    for index, scenario in builders.for_twins(cell):
        if scenario.options.get("maximize"):
            yield maximising(f"config-{index}", scenario)


def maximising(label: str, scenario: Scenario) -> Case:
    law = MatchesTwin("minimising the negated loss", minimising)
    if not subject_of(scenario.entry).evaluates_loss:
        return Case(label, scenario, law)
    # A rule that reads the loss may expect either sign from its closure, but must heed the flag.
    heeded = Asserts(has_an_effect, {"steps": scenario.entry.steps, "change": {"maximize": False}})
    return Case(label, scenario, law, habit="closure", otherwise=[heeded])


def minimising(scenario: Scenario) -> Scenario:
    opposite = transforms.with_options(scenario, maximize=not scenario.options.get("maximize"))
    return transforms.map_grads(opposite, lambda _, __, grad: -grad)
