"""Judging a case, and checking whatever would excuse a fault in it.

Each excuse is a claim. A refusal must be deliberate, a convention must obey its other law, and a
case that shows a known defect must be right once that is undone.
"""

from dataclasses import dataclass, replace

from optim_db import COMPLEX, codes
from optim_db.habits import HABITS

from ..core.cell import Cell
from ..judging.laws import Case, WithinBudget
from ..judging.outcome import Fault, Outcome
from ..results.verdicts import INAPPLICABLE, NO_MEMORY, REFUSED, TOO_LARGE, TORCH_LIMIT, Gap
from ..subjects import footprint
from . import known_defects
from .facts import facts_of


@dataclass(frozen=True, kw_only=True)
class Marked(Fault):
    #: The form of its case that showed it: perhaps with repairs, or under another law.
    found_in: Case


def judged(cell: Cell, case: Case) -> Outcome:
    """A case's outcome, with each fault marked as a convention or a known defect if it is one."""
    outcome = _excused(case, _within_memory(case))
    if not outcome.faults:
        return outcome
    faults = _marked(cell, case, outcome.faults)
    screen = next((fault.symptom for fault in faults if fault.habit or fault.known), None)
    if any(fault.habit and fault.habit == case.habit and not fault.known for fault in faults):
        others = (replace(case, law=law, habit=None, otherwise=()) for law in case.otherwise)
        faults += [fault for other in others for fault in judged(cell, other).faults]
    if repaired := known_defects.repaired(case, {fault.known for fault in faults}):
        beneath = judged(cell, repaired)
        reported = {(fault.symptom, fault.param) for fault in faults if not fault.known}
        faults += [
            f for f in beneath.faults if not f.known and (f.symptom, f.param) not in reported
        ]
        screen = beneath.excuse
    # A departure that was seen is no lack of evidence.
    return Outcome(faults, screen=screen, cost=outcome.cost)


def can_fail(case: Case, strict: bool) -> bool:
    """False if it only counts; or, unless `strict`, if any fault in it would be a convention."""
    if isinstance(case.law, WithinBudget):
        return bool(case.law.limits)
    free = (HABITS[name] for name in _unpromised_habits(case))
    return strict or bool(case.otherwise) or not any(h.may_raise and h.may_differ for h in free)


def _within_memory(case: Case) -> Outcome:
    """The law's outcome. Wanting memory is no fault of the optimizer's, whoever wanted it."""
    if reason := footprint.obstacle(case.scenario):
        return Outcome(gap=Gap(TOO_LARGE, reason))
    try:
        outcome = case.law.judge(case.scenario)
    except MemoryError:
        return Outcome(gap=NO_MEMORY)
    for fault in outcome.faults:
        if (crash := fault.crash) and crash.lacks_memory:
            gap = Gap(TOO_LARGE, crash.message) if crash.cause == "too_large" else NO_MEMORY
        elif crash and crash.cause == "inapplicable":
            gap = Gap(INAPPLICABLE, crash.message)
        else:
            continue
        return Outcome([other for other in outcome.faults if not other.crash], gap)
    return outcome


def _excused(case: Case, outcome: Outcome) -> Outcome:
    """The outcome without a crash that only says that an input is unsupported."""
    fault = next((fault for fault in outcome.faults if fault.crash), None)
    if not (fault and (crash := fault.crash)):
        return outcome
    others = [other for other in outcome.faults if other is not fault]
    may_refuse = case.refusable and "refusals" in case.scenario.entry.conventions and not others
    if crash.refusal and may_refuse:
        return Outcome(gap=Gap(REFUSED, f"unsupported: {fault.symptom}"))
    if case.optional and crash.unsupported:
        code = TORCH_LIMIT if crash.cause == "torch_limit" else REFUSED
        return Outcome(others, Gap(code, f"unsupported: {fault.symptom} ({crash.place})"))
    return outcome


def _marked(cell: Cell, case: Case, faults: list[Fault]) -> list[Fault]:
    facts = facts_of(case.scenario)
    return [
        replace(
            Marked(**vars(_as_convention(case, fault)), found_in=case),
            known=known_defects.accounting_for(fault, cell, case, facts),
        )
        for fault in faults
    ]


def _as_convention(case: Case, fault: Fault) -> Fault:
    """The fault as a convention, if it departs from a habit that is not promised."""
    if fault.crash and (fault.crash.undefined_name or fault.code != codes.RAISED):
        return fault
    for name in _unpromised_habits(case):
        if HABITS[name].may_raise if fault.crash else HABITS[name].may_differ:
            return replace(fault, kind="convention", habit=name)
    return fault


def _unpromised_habits(case: Case) -> list[str]:
    """Those that the case rests on, and that its optimizer need not follow."""
    params = case.scenario.params
    habits = {
        case.habit,
        "complex" if any(param.dtype in COMPLEX for param in params) else None,
        "empty_parameters" if any(not param.size for param in params) else None,
    }
    return sorted(name for name in case.scenario.entry.conventions if name in habits)
