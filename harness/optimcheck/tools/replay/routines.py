"""A case of a scheduler's or an average's, step by step and as a script."""

from collections.abc import Iterator
from typing import Any

from optim_db import BadInput, Entry

from ...core.cell import Cell
from ...core.wording import shortened
from ...engine.routines import judged_routines
from ...judging.outcome import Fault
from ...judging.routines import RoutineCase, RoutineFault, expectations, history, played
from ...results.records import Finding
from ...subjects.host import torch_state
from ...subjects.routine import Routine
from ...subjects.scripts.quoting import Names
from .pruning import pruned


def routine_reproducer(cell: Cell[Entry], case: RoutineCase, finding: Finding) -> str:
    with torch_state.isolated():
        faults = judged_routines(cell, case).faults
    fault = next((f for f in faults if f.message == finding.message), None)
    if not isinstance(fault, RoutineFault):
        raise BadInput("the fault did not show again, so no script was written; is it random?")
    return routine_script(case, fault, f"{cell.entry.name}: {fault.symptom}")


def routine_script(case: RoutineCase, fault: RoutineFault | None, title: str) -> str:
    """`fault` is `None` if the case kills its process."""
    names, routine = Names(), fault.routine if fault else case.routines[0]
    body = routine.fixtures_source(names)
    if not (fault and fault.element):
        body += [each.call_source(names) for each in ([routine] if fault else case.routines)]
    else:
        row, twin = fault.element["history"][-1], case.expected
        body += ["", f"got = {_number(routine, fault, names)}"]
        if not isinstance(twin, Routine):
            body.append(f"expected = {row['expected']!r}")
        else:
            body += [] if twin.fixtures == routine.fixtures else twin.fixtures_source(names)
            body.append(f"expected = {_number(twin, fault, names)}  # {case.against}")
        body.append(f"assert abs(got - expected) <= {float(row['allowed']):.3g}, (got, expected)")
    comment = f"# {ascii(shortened(title, 98))[1:-1]}"
    return "\n".join(pruned([comment, *names.preamble(body), *body])) + "\n"


def _number(routine: Routine, fault: RoutineFault, names: Names) -> str:
    assert fault.element
    number = f"{routine.call_source(names)}[{fault.step}][{fault.tensor!r}]"
    if routine.entry.kind == "scheduler":
        return number
    if "complex" in str(routine.arguments.get("design")):
        number = f"torch.view_as_real({number})"
    return f"{number}{fault.element['index'] or ''}.item()"


def first_reading(case: RoutineCase) -> Iterator[dict[str, Any]]:
    """One number's history, for a case that passes."""
    readings = played(case.routines[0])
    if not isinstance(readings, Fault) and (expected := expectations(case, readings)):
        for key, right in list(expected[-1].items())[:1]:
            yield from history(readings, expected, key, (0,) * getattr(right.value, "ndim", 0))
