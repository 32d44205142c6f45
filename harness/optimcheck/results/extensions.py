"""Telling a cell that lost coverage from one whose cases an extended entry has regenerated.

A new axis or value changes the covering array, which may then have fewer rows. It also moves the
option out of the `options` check and out of the probed `NAME+option`, into all other checks.
"""

import re
from collections.abc import Iterable

from ..core.cell import cell_id
from .records import CaseRecord, Result
from .report import Report
from .verdicts import CONCLUSIVE, LEFT_OUT, NO_CASES

#: The check that varies the options which the entry does not.
_FALLBACK_CHECK = "options"
type FactValues = set[tuple[str, str]]


def is_replaced_by_extension(old: Result, base: Report, new: Report) -> bool:
    """Return whether the entry of `old` gained option values, and `new` covers what `old` did."""
    name, _, probed_option = old.optimizer.partition("+")
    covered = _collect_entry_values(new, name)
    gained = covered - _collect_entry_values(base, name)
    cell = next((result for result in new.results if result.id == cell_id(name, old)), None)
    if not (gained and cell and old.cases):
        return False
    if probed_option:
        is_removed = all(result.optimizer != old.optimizer for result in new.results)
        return is_removed and any(option == probed_option for option, _ in gained)
    if _count_unjudged(cell) > _count_unjudged(old):
        return False
    if cell.check == _FALLBACK_CHECK:
        has_run = cell.verdict in CONCLUSIVE or cell.reason == NO_CASES
        common = set.intersection(*(_collect_values([case]) for case in old.cases))
        varied = _collect_values(old.cases) - common
        return has_run and varied <= covered | _collect_values(cell.cases)
    # Each case has every option among its facts, and only some of the tags.
    options = {key for case in old.cases for key in case.facts}.intersection(
        *(case.facts for case in old.cases)
    )
    return (
        cell.verdict in CONCLUSIVE
        and _collect_case_kinds(old) <= _collect_case_kinds(cell)
        and {value for value in _collect_values(old.cases) if value[0] in options} <= covered
    )


def _collect_entry_values(report: Report, optimizer: str) -> FactValues:
    """Return the facts of the cases that come from the entry's axes, and are not generated."""
    cells = (r for r in report.results if r.optimizer == optimizer and r.check != _FALLBACK_CHECK)
    return _collect_values(case for cell in cells for case in cell.cases if not case.levels)


def _collect_values(cases: Iterable[CaseRecord]) -> FactValues:
    return {(key, repr(value)) for case in cases for key, value in case.facts.items()}


def _collect_case_kinds(cell: Result) -> set[tuple[str, str]]:
    """Return the law and the label of each case, without the index of its config."""
    return {(case.law, re.sub(r"-\d+\b", "", case.label)) for case in cell.cases}


def _count_unjudged(cell: Result) -> int:
    return sum(case.gap != LEFT_OUT for case in cell.skipped_cases)
