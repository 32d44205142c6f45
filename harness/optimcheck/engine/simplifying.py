"""Reducing a generated case: to what its fault needs, or by what would excuse it."""

from typing import NamedTuple

from ..core.cell import Cell
from ..core.shrinking import shrunk
from ..judging.laws import Case
from ..judging.outcome import Outcome
from ..results.symptoms import family
from ..results.verdicts import UNKNOWN_LAW
from .excuses import judged
from .facts import facts_of

TRIES = 240


class Settled(NamedTuple):
    case: Case
    outcome: Outcome
    #: The facts without which its fault does not show. `None` if it has no simpler form to tell.
    needs: list[str] | None = None
    #: Why some of its levels were undone, though it has no fault.
    excuse: str | None = None


def settled(cell: Cell, case: Case) -> Settled:
    """The form of a case that is recorded: if it fails, the simplest that fails in the same way."""
    outcome, excuse = judged(cell, case), None
    # An excuse is for one level, and must not cover a fault of the others.
    while case.levels and outcome.excuse and not _failures(outcome):
        others = ((other, judged(cell, other)) for other in case.simpler())
        if not (rest := next((x for x in others if x[1].excuse != outcome.excuse), None)):
            break
        excuse, (case, outcome) = excuse or outcome.excuse, rest
    if not (failures := _failures(outcome)):
        return Settled(case, outcome, excuse=excuse)

    def fails(other: Case) -> bool:
        return failures[0] in _failures(judged(cell, other))

    least = shrunk(case, lambda each: each.simpler(), fails, range(TRIES))
    if least is case and not case.levels:
        return Settled(case, outcome)
    facts = facts_of(least.scenario)
    without = (facts_of(other.scenario) for other in least.simpler())
    needs = {name for other in without for name in facts if facts[name] != other.get(name)}
    return Settled(least, judged(cell, least), [name for name in facts if name in needs])


def _failures(outcome: Outcome) -> list[str]:
    if outcome.gap and outcome.gap.code == UNKNOWN_LAW:
        return [UNKNOWN_LAW]
    faults = (f for f in outcome.faults if f.kind != "convention" and not f.known)
    return [family(fault.code, fault.symptom) for fault in faults]
