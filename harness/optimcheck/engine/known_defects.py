"""Which of torch's known defects a case should show, and which accounts for a fault."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from optim_db import Entry
from optim_db.defects import DEFECTS, KnownDefect, Match
from optim_db.optimizers import BY_NAME
from optim_db.options import Options, plain

from ..core.caches import per_run
from ..core.cell import Cell
from ..judging.laws import Case
from ..judging.outcome import Fault
from ..scenarios.trace import PARAM, Crash, Frame
from ..subjects.host.machine import BUILD
from ..subjects.runner import run
from .facts import facts_of_fault


def accounting_for(fault: Fault, cell: Cell, case: Case, facts: Options) -> str | None:
    """The id of the first defect that accounts for a fault. One that is repaired cannot."""
    facts = facts_of_fault(fault, case.scenario, facts)
    # A group may have options of its own. A crash can come from any group.
    groups = case.scenario.groups
    groups = (groups[case.scenario.param(fault.param).group],) if fault.param else groups
    in_groups = [facts | {name: plain(value) for name, value in own.items()} for own in groups]
    # A defect of one dtype is in the parameter that has it, whatever its neighbours have.
    dtypes = [case.scenario.param(fault.param).dtype] if fault.param else []
    cells = [
        replace(cell, impl=impl, dtype=dtype)
        for impl in (cell.impl, *case.scenario.impls[1:])
        for dtype in dict.fromkeys([cell.dtype, *dtypes])
    ]
    for defect, match in itertools.chain.from_iterable(map(_matches, cells)):
        if (
            any(map(match.fits, in_groups))
            and (case.law.uses_reference or not match.against_reference)
            and any(sign.fits(fault.code, fault.tensor, fault.message) for sign in match.signs)
            and defect.repair not in case.scenario.repairs
            and not (fault.crash and _did_damage(fault.crash, defect, case, fault.step))
        ):
            return defect.id
    return None


def accounting_in(cell: Cell[Entry], fault: Fault, facts: Options) -> str | None:
    """The same for a scheduler or an average."""
    for defect, match in _matches(cell):
        shows = any(sign.fits(fault.code, fault.tensor, fault.message) for sign in match.signs)
        if shows and match.fits(facts):
            return defect.id
    return None


def due(cell: Cell[Entry], facts: Options) -> Iterator[str]:
    """The same for a scheduler or an average of torch's: the defects that should show."""
    if str(cell.entry.target).startswith("torch."):
        for defect, match in _matches(cell):
            if defect.found_by == cell.check and match.fits(facts):
                yield defect.id


def _did_damage(crash: Crash, defect: KnownDefect, case: Case, step: int | None) -> bool:
    """Whether a step that crashed left a parameter otherwise than its defect does."""
    for name, arrays in crash.before.items():
        before, after = arrays[PARAM], crash.after[name][PARAM]
        if defect.partly_steps:
            # Parameters are of order 1. A longer move must be the one that a whole step makes.
            harmless = np.abs(after - before) <= 1 + np.abs(before).max(initial=0)
            if not harmless.all() and (whole := _frame_once_repaired(case, defect, step)):
                harmless |= np.isclose(after, whole[name][PARAM], rtol=1e-4)
        else:
            harmless = (after == before) | np.isnan(before)
        if not harmless.all():
            return True
    return False


def _frame_once_repaired(case: Case, defect: KnownDefect, step: int | None) -> Frame | None:
    mended = repaired(case, [defect.id])
    return dict(enumerate(run(mended.scenario))).get(step or 0) if mended else None


def repaired(case: Case, ids: Collection[str | None]) -> Case | None:
    """The case with these defects undone too; `None` if that adds no repair."""
    before = case.scenario.repairs
    repairs = (d.repair for d in DEFECTS if d.repair and (d.id in ids or d.repair in before))
    inmost_first = sorted(dict.fromkeys(repairs), key=lambda repair: repair.prepares)
    scenario = replace(case.scenario, repairs=tuple(inmost_first))
    return replace(case, scenario=scenario) if scenario.repairs != before else None


def _may_show(match: Match, case: Case, facts: Options) -> bool:
    return any(match.fits({**facts, "elements": p.size, "error": 0}) for p in case.scenario.params)


def expected_in(cell: Cell, case: Case, facts: Options) -> Iterator[str]:
    """The ids of the defects that should show in a case. Another class may be free of any."""
    if cell.entry.optim_cls.__module__.startswith("torch.") and cell.entry.name in BY_NAME:
        for defect, match in _matches(cell):
            spared = cell.entry.optim_cls.__name__ in defect.spares
            if defect.found_by == cell.check and not spared and _may_show(match, case, facts):
                yield defect.id


@per_run(16)
def _matches(cell: Cell[Entry]) -> list[tuple[KnownDefect, Match]]:
    by_kernels = replace(cell, impl=cell.impl and (cell.implementation.kernels or cell.impl))
    present = _present_in(cell.entry.lineage) if cell.settings.known_defects else ()
    return [(defect, match) for defect, match in present if match.selects(by_kernels, BUILD)]


@per_run(4)
def _present_in(classes: tuple[type, ...]) -> list[tuple[KnownDefect, Match]]:
    lineage = {c.__name__ for c in classes if c.__module__.startswith("torch.optim")}
    present = (defect for defect in DEFECTS if defect.present_in(BUILD))
    return [(defect, match) for defect in present for match in defect.matches_for(lineage)]
