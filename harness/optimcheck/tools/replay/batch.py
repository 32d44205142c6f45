"""Reproducers for a report's causes. They are written in a fork, since that takes torch."""

import contextlib
import functools
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ...core import forking
from ...core.case_ids import parse_case_id
from ...results.report import Report

MOST_SCRIPTS = 20
#: Seconds for importing torch, beyond those for the scripts.
START_UP = 60


def add_scripts(report: Report, timeout: float) -> None:
    """Give each cause a script. One that gets none in time still has its `replay` command."""
    examples = [cause.example() for cause in report.causes()[:MOST_SCRIPTS]]
    # Shrinking a case that kills its process is left to `replay`.
    cases = [finding.case for result, finding in examples if not result.died]
    if cases and report.stopped != "interrupted":
        try:
            report.scripts = scripts_for(cases, timeout)
        except (Exception, KeyboardInterrupt) as error:  # the run's results matter more
            report.warnings.append(f"no scripts were written: {error!r}")


def scripts_for(cases: list[str], timeout: float) -> dict[str, str]:
    # A fork that is killed cannot remove its own temporary files.
    with tempfile.TemporaryDirectory(prefix="optimcheck-") as folder:
        work = functools.partial(_scripts, cases, timeout, folder)
        scripts = forking.forked(work, START_UP + timeout)
    if isinstance(scripts, forking.Death):
        raise RuntimeError(scripts.symptom)
    return scripts


def _scripts(cases: list[str], timeout: float, folder: str) -> dict[str, str]:
    """Import torch once, and write each script in a fork of its own."""
    forking.silence()
    tempfile.tempdir = folder
    sys.path.append(str(Path.cwd()))
    from ...subjects.host import devices, torch_state

    devices.prepare_for([d for case in cases for d in parse_case_id(case).settings.devices])
    torch_state.warm_up()
    deadline = time.monotonic() + timeout

    def calls() -> Iterator[tuple[Callable[[], str | None], float]]:
        for case in cases:
            if (left := deadline - time.monotonic()) > 0:
                yield functools.partial(_script, case), left

    scripts = zip(cases, forking.forked_each(calls()), strict=False)
    return {case: script for case, script in scripts if isinstance(script, str)}


def _script(case_id: str) -> str | None:
    from .rerunning import find_case, foremost, reproducer, rerun

    with contextlib.suppress(Exception):
        cell, case = find_case(parse_case_id(case_id))
        if finding := foremost(rerun(cell, case)):
            return reproducer(cell, case, finding)
    return None
