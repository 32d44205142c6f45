"""The strongest laws that there are for a scenario, whatever is in it."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.cell import Cell
from ...judging.laws import Case, Law, MatchesReference, MatchesTwin, StaysFinite
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.events.resume import Resume


def never_stopping(scenario: Scenario) -> Scenario:
    return transforms.without(scenario, Resume)


def best_law(cell: Cell, scenario: Scenario) -> Law:
    """The reference; without one, the first implementation, which itself must stay finite."""
    if scenario.entry.reference:
        return MatchesReference()
    baseline = cell.entry.impls[0].name
    if cell.is_first_impl:
        return StaysFinite()
    return MatchesTwin(baseline, lambda s: replace(s, impl=baseline))


def run_and_resumed(cell: Cell, label: str, scenario: Scenario, *stops: int) -> Iterator[Case]:
    """A case for the scenario, and one in which it is resumed after each of these steps."""
    yield Case(label, scenario, best_law(cell, scenario))
    yield _resumed(f"{label}-resumed", scenario, sorted(set(stops)))


def _resumed(label: str, scenario: Scenario, stops: list[int]) -> Case:
    return Case(
        label,
        transforms.after_steps(scenario, stops, Resume("file")),
        MatchesTwin("never stopping", never_stopping, exact=True),
        simpler=lambda: (_resumed(label, scenario, [stop]) for stop in stops if len(stops) > 1),
    )
