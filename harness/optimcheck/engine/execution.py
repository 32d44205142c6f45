"""Running one cell. pytest, `check_optimizer` and `replay` all come here."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from optim_db import codes
from optim_db.options import Options

from ..checks.shared.registry import all_checks
from ..core import memory
from ..core.caches import Caches
from ..core.case_ids import case_id
from ..core.cell import Cell
from ..judging.fingerprints import fingerprint, is_plain
from ..judging.laws import Asserts, Case
from ..judging.laws.claimed import KeepsItsClaim
from ..judging.outcome import Fault, Outcome
from ..judging.routines import RoutineCase
from ..results.records import CaseRecord, Finding, Result, SkippedCase
from ..results.verdicts import INAPPLICABLE, NO_MEMORY, Verdict
from ..subjects.host import torch_state
from ..subjects.host.machine import BUILD
from . import known_defects
from .excuses import can_fail
from .facts import also_in, facts_of, facts_of_fault, kwargs_of
from .refusals import refusals
from .routines import FINGERPRINTED, add_routines, get_defaults
from .simplifying import settled

#: Called before each case, with the fields of a finding, so that a crash can be traced to it.
OnCase = Callable[[dict[str, Any]], None]


def result_for(cell: Cell, verdict: Verdict = "skipped", reason: str | None = None) -> Result:
    return Result(
        optimizer=cell.entry.name,
        subject=cell.entry.kind,
        check=cell.check,
        impl=cell.impl,
        dtype=cell.dtype,
        device=cell.device,
        verdict=verdict,
        reason=reason,
    )


def marks_of(cell: Cell) -> list[Any]:
    """The pytest marks that its entry puts on a cell."""
    return [d.decorator for d in cell.entry.decorators if d.is_mark and d.selects(cell, BUILD)]


def run_cell(cell: Cell, on_case: OnCase | None = None) -> Result:
    """Run every case. `on_case` hears of each first, in case the process does not survive it."""
    wrappers = [
        d.decorator for d in cell.entry.decorators if d.selects(cell, BUILD) and not d.is_mark
    ]
    # A wrapper may change what a scenario does, so its cell shares no traces with others.
    caches = Caches() if wrappers else cell.caches

    def run() -> Result:
        with caches.active(), torch_state.isolated(), memory_limited(cell):
            return _run_cases(cell, on_case)

    for wrapper in wrappers:
        run = wrapper(run)
    start = time.perf_counter()
    result = run()
    if wrappers:
        caches.clear()
    result.seconds = round(time.perf_counter() - start, 4)
    return result


def memory_limited(cell: Cell) -> AbstractContextManager[None]:
    """A GPU's libraries map gigabytes that they never use, so only a CPU's cells have a limit."""
    return memory.limited(cell.settings.memory_limit) if cell.device == "cpu" else nullcontext()


def _run_cases(cell: Cell, on_case: OnCase | None) -> Result:
    result = result_for(cell)
    try:
        for case in all_checks(cell.entry.kind)[cell.check].cases(cell):
            add_case(result, cell, case, on_case)
    except MemoryError:  # in making a case, which ends the making of them
        result.skipped_cases.append(
            SkippedCase(label="*", gap=NO_MEMORY.code, reason=NO_MEMORY.reason)
        )
    if cell.settings.fingerprints and cell.check == "errors" and cell.is_first_impl:
        result.refuses = refusals(cell)
    if cell.settings.fingerprints and cell.check in FINGERPRINTED and result.subject != "optimizer":
        result.defaults = get_defaults(cell.entry)
    return result.decided()


def add_case(
    result: Result, cell: Cell, case: Case | RoutineCase, on_case: OnCase | None = None
) -> Outcome:
    """Judge a case, and record it in its cell's result."""
    if isinstance(case, RoutineCase):
        return add_routines(result, cell, case, on_case)
    facts = facts_of(case.scenario)
    if on_case:
        on_case(_about(cell, case, facts))
    least, outcome, needs, excuse = settled(cell, case)
    case, facts = least, facts if least is case else facts_of(least.scenario)
    gap, reason = outcome.gap or (INAPPLICABLE, "")
    if outcome.advice is not None:
        result.advice, result.reason = result.advice + outcome.advice, reason
        return outcome
    if outcome.verdict == "skipped":
        result.skipped_cases.append(
            SkippedCase(
                label=case.label, gap=gap, reason=reason, facts=facts, levels=dict(case.levels)
            )
        )
        return outcome
    unclear = outcome.verdict == "inconclusive"
    faulty = {fault.param for fault in outcome.faults if fault.kind != "convention"}
    sound = [p for p in case.scenario.params if p.name not in faulty and None not in faulty]
    result.cases.append(
        CaseRecord(
            label=case.label,
            law=case.law.name,
            facts=facts,
            outcome=outcome.verdict,
            sound_sizes=sorted({p.size for p in sound}),
            sound_shapes=list(map(list, sorted({p.shape for p in sound}))),
            fingerprint=fingerprint(case.scenario) if _wants_fingerprint(cell, case) else None,
            gap=gap if unclear else None,
            reason=reason if unclear else excuse,
            levels=dict(case.levels),
            undone=list(case.levels if case.levels and outcome.screen else case.undone),
            binding=can_fail(case, cell.settings.strict),
            cost=outcome.cost,
        )
    )
    result.findings += [_finding(cell, case, fault, facts, needs) for fault in outcome.faults]
    result.emulated |= case.emulated or case.scenario.emulated or case.scenario.interpreted
    for defect in known_defects.expected_in(cell, case, facts):
        if outcome.verdict == "right" and defect not in result.awaited:
            result.awaited.append(defect)
    return outcome


def _wants_fingerprint(cell: Cell, case: Case) -> bool:
    """A reference holds its optimizer's other cases, and parity the other implementations."""
    if not cell.settings.fingerprints:
        return False
    held = cell.entry.reference and not (cell.check == "reference" and cell.dtype == "float32")
    first = cell.is_first_impl or not cell.impl or bool(cell.settings.impls)
    plays = not isinstance(case.law, Asserts) and is_plain(case.scenario)
    return first and plays and not held


def _about(cell: Cell, case: Case, facts: Options) -> dict[str, Any]:
    """The fields of a finding that say which case it is in."""
    return {
        "case": case_id(cell, case.label),
        "label": case.label,
        "law": case.law.name,
        "kwargs": kwargs_of(case.scenario),
        "facts": facts,
    }


def _finding(
    cell: Cell, case: Case, fault: Fault, facts: Options, needs: list[str] | None
) -> Finding:
    facts = facts_of_fault(fault, case.scenario, facts)
    departure = case.law.departure if isinstance(case.law, KeepsItsClaim) else None
    return Finding(
        **_about(cell, case, facts),
        kind=fault.kind,
        code=fault.code,
        known=fault.known,
        message=fault.message,
        symptom=fault.symptom,
        step=fault.step,
        element=fault.element,
        shape=list(case.scenario.param(fault.param).shape) if fault.param else None,
        also=also_in(case),
        habit=fault.habit,
        needs=needs,
        fingerprint=departure.fingerprint if departure and fault.code == codes.DEPARTS else None,
    )
