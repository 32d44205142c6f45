"""Recording the cases of schedulers and averages, with their known defects and fingerprints."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from optim_db import Entry
from optim_db.options import Options

from ..core import heartbeat
from ..core.case_ids import case_id
from ..core.cell import Cell
from ..core.formats import format_of
from ..inference.guesses import is_plain
from ..judging.outcome import Fault, Outcome
from ..judging.routines import RoutineCase, RoutineFault, judge_routines, played
from ..results.records import CaseRecord, Finding, Fingerprint, Mark, Result, SkippedCase
from ..subjects.average import MODEL
from ..subjects.code.signature import parameters_of
from ..subjects.routine import Routine
from . import known_defects
from .facts import jsonable

#: The checks whose runs are plain, and so say whether the numbers moved.
FINGERPRINTED = ("reference", "extremes")


def add_routines(
    result: Result, cell: Cell[Entry], case: RoutineCase, on_case: Callable[..., None] | None
) -> Outcome:
    """Judge a case, and record it in its cell's result."""
    first = case.routines[0]
    if on_case:
        on_case(_about(cell, case, first))
    heartbeat.beat()
    outcome, facts = judged_routines(cell, case), facts_of_routine(first)
    if outcome.gap:
        gap, reason = outcome.gap
        skipped = SkippedCase(label=case.label, gap=gap, reason=reason, facts=facts)
        result.skipped_cases.append(skipped)
        result.advice += [reason] * (reason == case.limit and reason not in result.advice)
        return outcome
    wanted = cell.settings.fingerprints and cell.check in FINGERPRINTED
    result.cases.append(
        CaseRecord(
            label=case.label,
            law=case.law,
            facts=facts,
            outcome=outcome.verdict,
            sound_sizes=[],
            fingerprint=_fingerprint(first, cell.dtype) if wanted else None,
            binding=cell.settings.strict or not case.habit,
        )
    )
    result.findings += [_finding(cell, case, f) for f in outcome.faults]  # type: ignore[arg-type]
    if not outcome.faults:
        due = (d for run in case.routines for d in known_defects.due(cell, _all_about(run)))
        result.awaited = list(dict.fromkeys([*result.awaited, *due]))
    return outcome


def judged_routines(cell: Cell[Entry], case: RoutineCase) -> Outcome:
    """Its outcome, with the first fault of each known defect, and the first other fault."""
    outcome, faults = judge_routines(case), dict[str | None, Fault]()
    for fault in outcome.faults:
        assert isinstance(fault, RoutineFault)
        known = known_defects.accounting_in(cell, fault, _all_about(fault.routine))
        faults.setdefault(known, replace(fault, known=known))
    return replace(outcome, faults=list(faults.values()))


def facts_of_routine(routine: Routine) -> dict[str, Any]:
    """The options in force, and its tags."""
    signature = parameters_of(routine.entry.optim_cls)
    varied = (name for axis in routine.entry.levels for name in axis[0] if name in signature)
    options = {name: signature[name].default for name in varied} | dict(routine.options)
    return {**_as_json(options), **routine.tags}


def get_defaults(entry: Entry) -> dict[str, Any]:
    """Return the constructor's defaults that are plain data, and so compare across processes.

    The cases replace many defaults with values for a short run, so no fingerprint covers those.
    """
    defaults = {name: p.default for name, p in parameters_of(entry.optim_cls).items()}
    return _as_json({name: value for name, value in defaults.items() if is_plain(value)})


def _all_about(routine: Routine) -> dict[str, Any]:
    """A known defect may also go by an argument, such as the step at which a run stops."""
    return {**routine.arguments, **facts_of_routine(routine)}


def _as_json(options: Options) -> dict[str, Any]:
    return {name: jsonable(value) for name, value in options.items()}


def _about(cell: Cell[Entry], case: RoutineCase, routine: Routine) -> dict[str, Any]:
    return {
        "case": case_id(cell, case.label),
        "label": case.label,
        "law": case.law,
        "kwargs": _as_json(routine.options),
        "facts": facts_of_routine(routine),
    }


def _finding(cell: Cell[Entry], case: RoutineCase, fault: RoutineFault) -> Finding:
    names = "kind", "code", "known", "message", "symptom", "step", "element", "habit", "curve"
    return Finding(**_about(cell, case, fault.routine), **{k: getattr(fault, k) for k in names})


def _fingerprint(routine: Routine, dtype: str) -> Fingerprint | None:
    """For each step, a seeded projection of all that was read."""
    readings = played(routine)
    if isinstance(readings, Fault) or not readings:
        return None
    unit, marks = max(format_of(dtype).unit, 1e-12), []
    if routine.entry.kind == "average":
        unit = max(unit, format_of("float32").unit)
    for step, reading in enumerate(readings):
        own = [x for key, x in reading.items() if not key.startswith((MODEL, "momentum", "beta2"))]
        values = np.concatenate([np.ravel(x) for x in own])
        if not np.isfinite(size := float(np.linalg.norm(values))):
            break
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (min(3, values.size), values.size))
        marks.append(Mark(step, size, 16 * unit * size + 1e-15, (signs @ values).tolist()))
    inputs = ascii((routine.options, routine.arguments))
    return Fingerprint(f"{zlib.crc32(inputs.encode()):08x}", marks)
