"""`optimcheck replay`: one case, step by step."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core import files, forking
from ...core.cell import Cell
from ...core.wording import printable
from ...judging.judge import Judged, element_history
from ...judging.laws import Case
from ...judging.routines import RoutineCase
from ...reports.text import describe_finding
from ...results.report import COULD_NOT_RUN, FAILED, PASSED
from ...scenarios.trace import PARAM
from ...subjects.host import torch_state
from ...subjects.runner import run
from .rerunning import deadly_reproducer, foremost, reproducer, rerun
from .routines import first_reading


def replay(cell: Cell, case: Case | RoutineCase, script: Path | None, timeout: float) -> int:
    if forking.AVAILABLE and cell.device == "cpu":
        torch_state.warm_up()
        trial = forking.forked(lambda: rerun(cell, case), timeout)
        if isinstance(trial, forking.Death):
            print(printable(f"{cell.entry.name}: {trial.symptom}"))
            if script:
                _write(script, deadly_reproducer(cell, case, trial, timeout))
            return FAILED

    result = rerun(cell, case)
    for finding in result.findings:
        print(describe_finding(result, finding))
        if finding.known:
            print(f"{'known as':<10} {finding.known}")
        print("", *(_table(finding.element["history"]) if finding.element else ()), sep="\n")
    if worst := foremost(result):
        if script:
            _write(script, reproducer(cell, case, worst))
        return PASSED if worst.kind == "convention" else FAILED

    if not result.cases or result.cases[0].outcome == "inconclusive":
        print(printable(f"The case is inconclusive: {result.reason or result.cases[0].law}"))
        return COULD_NOT_RUN
    with torch_state.isolated():
        print(*_first_element(case), sep="\n")
    print("The case passes. No script was written." if script else "The case passes.")
    return PASSED


def _write(path: Path, script: str) -> None:
    files.write(path, script)
    print(f"Wrote {path} ({len(script.splitlines())} lines)")


def _table(rows: list[dict[str, Any]], with_allowed: bool = True) -> Iterator[str]:
    form = "{:>4}{:>25}{:>25}{:>10}{:>10}" if with_allowed else "{:>4}{:>25}{:>25}{:>10}"
    yield form.format("step", "got", "expected", "off by", "allowed")
    for row in rows:
        got, expected, allowed = (float(row[name]) for name in ("got", "expected", "allowed"))
        yield form.format(
            row["step"], got, expected, f"{abs(got - expected):.2g}", f"{allowed:.2g}"
        )
    yield ""


def _first_element(case: Case | RoutineCase) -> Iterator[str]:
    """One element's history, for a case that passes."""
    if isinstance(case, RoutineCase):
        if rows := list(first_reading(case)):
            yield from (f"Against {case.against}:", *_table(rows))
        return
    scenario, law, trace = case.scenario, case.law, run(case.scenario)
    steps = zip(itertools.islice(trace, 1, None), law.expectations(scenario, trace), strict=False)
    history = (Judged(n, frame, items) for n, (frame, items) in enumerate(steps, 1) if frame)
    param = max(scenario.params, key=lambda param: param.size)
    index = (0,) * np.ndim(param.value)
    if rows := list(element_history(history, param.name, PARAM, index)):
        yield f"{param.name}, element {list(index)}, against {law.name}:"
        yield from _table(rows, with_allowed=law.uses_reference)
