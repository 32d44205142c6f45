"""Finding a case again from its id, and reducing it to a script."""

import re
from dataclasses import replace

from optim_db import BadInput, codes
from optim_db.names import require_known

from ...checks.shared.registry import all_checks
from ...core import forking
from ...core.case_ids import CaseAddress
from ...core.cell import Cell
from ...engine.excuses import Marked, judged
from ...engine.execution import add_case, memory_limited, result_for
from ...engine.planning import plan
from ...engine.simplifying import settled
from ...engine.targets import resolve
from ...judging.laws import Case
from ...judging.routines import RoutineCase
from ...results.causes import PLAINLY_WRONG, excess
from ...results.records import Finding, Result
from ...results.symptoms import family
from ...scenarios.scenario import Scenario
from ...subjects.host import devices, torch_state
from .reproducer import script_for
from .routines import routine_reproducer, routine_script
from .shrinking import smallest

TRIES = 400
# For a case that must be compiled, or forked and perhaps waited for, each time.
SLOW_TRIES = 25


def find_case(address: CaseAddress) -> tuple[Cell, Case | RoutineCase]:
    devices.prepare_for(address.settings.devices)
    planned = plan(resolve([address.target]), address.settings)
    if not planned.cells:
        reason = planned.skipped[0].reason if planned.skipped else "the check has no such cell"
        raise BadInput(f"that case does not run here: {reason}")
    cell = planned.cells[0]
    cases = {case.label: case for case in all_checks(cell.entry.kind)[cell.check].cases(cell)}
    require_known("case", [address.label], cases)
    return cell, cases[address.label]


def rerun(cell: Cell, case: Case | RoutineCase) -> Result:
    result = result_for(cell)
    with cell.caches.active(), torch_state.isolated(), memory_limited(cell):
        add_case(result, cell, case)
    return result.decided()


def foremost(result: Result) -> Finding | None:
    return min(result.findings, key=lambda f: (f.kind == "convention", bool(f.known)), default=None)


def reproducer(cell: Cell, case: Case | RoutineCase, finding: Finding) -> str:
    if isinstance(case, RoutineCase):
        return routine_reproducer(cell, case, finding)
    return _shrunk_reproducer(cell, case, finding)


def _shrunk_reproducer(cell: Cell, case: Case, finding: Finding) -> str:
    with cell.caches.active(), torch_state.isolated():
        case = replace(settled(cell, case).case, simpler=tuple)
    plain = min(excess(finding) / 2, PLAINLY_WRONG)

    def sign(other: Finding) -> tuple[str | None, ...]:
        """What shrinking must keep, lest it end at another fault, such as a known one."""
        return other.kind, other.code, family(other.code, other.symptom), other.known

    def alike(candidate: Case) -> list[str]:
        try:
            findings = rerun(cell, candidate).findings
        except Exception:  # the law cannot be stated for so little
            return []
        same = (f for f in findings if sign(f) == sign(finding) and excess(f) >= plain)
        return [_on_any_rank(f.message) for f in same]

    tries = SLOW_TRIES if case.scenario.mode.compiles or case.scenario.mesh else TRIES
    scenario = smallest(
        case.scenario,
        lambda scenario: bool(alike(replace(case, scenario=scenario))),
        data_only=case.law.rests_on_options and finding.kind != "crash",
        # A slope, or a mean, rests on thousands of values that round independently.
        tries=0 if finding.code in (codes.OUT_OF_SCALE, codes.LOST_UPDATES) else tries,
    )
    case = replace(case, scenario=scenario)
    # Expectations that owe nothing to the faulty run still hold once it is mended.
    if alike(self_contained := replace(case, law=case.law.self_contained)):
        case = self_contained
    messages = alike(case)
    with torch_state.isolated():
        faults = judged(cell, case).faults
        fault = next(
            (f for f in faults if _on_any_rank(f.message) in messages and f.known == finding.known),
            None,
        )
        script = None
        if isinstance(fault, Marked):
            script = script_for(fault.found_in, fault, f"{cell.entry.name}: {fault.symptom}")
        with torch_state.classes_restored(scenario):
            error = script and _error_of(script)
        if not (script and error):
            raise BadInput("the fault did not show again, so no script was written; is it random?")
    if isinstance(error, NameError) and finding.kind != "crash":
        raise BadInput(
            f"no script was written, as its assertion uses a name that none can: {error}"
        )
    return script


def _on_any_rank(message: str) -> str:
    """Where several ranks raise, any may be the first."""
    return re.sub(r"on rank \d+", "on a rank", message)


def _error_of(script: str) -> BaseException | None:
    try:
        exec(script, {})
    except (Exception, SystemExit) as error:
        return error
    return None


def deadly_reproducer(
    cell: Cell, case: Case | RoutineCase, death: forking.Death, timeout: float
) -> str:
    if isinstance(case, RoutineCase):
        return routine_script(case, None, f"{cell.entry.name}: {death.symptom}")

    def dies(scenario: Scenario) -> bool:
        smaller = replace(case, scenario=scenario, simpler=tuple)
        try:
            return forking.forked(lambda: rerun(cell, smaller), timeout) == death
        except Exception:  # as above
            return False

    # Each smaller case that still hangs costs the whole timeout.
    tries = 4 if death.code == codes.HUNG else 4 * SLOW_TRIES
    scenario = smallest(case.scenario, dies, data_only=False, tries=tries)
    return script_for(replace(case, scenario=scenario), None, f"{cell.entry.name}: {death.symptom}")
