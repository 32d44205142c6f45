"""The parent: it follows the journal, survives the child, and assembles the report."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from optim_db import BadInput, codes

from ..core import memory
from ..core.forking import Death
from ..results.baseline.waiver import apply, waive
from ..results.records import Finding, Result, SkippedCase
from ..results.report import Report
from ..results.verdicts import LOST, NO_MEMORY
from . import child
from .blame import death_in
from .journal import Journal, Request

#: pytest's status after an error in collection, as against the death of its process.
INTERRUPTED = 2
#: Called with how many cells are done, how many are planned, and the latest result.
Progress = Callable[[int, int, Result | None], None]


def run_gate(request: Request, progress: Progress = lambda *_: None) -> Report:
    with tempfile.TemporaryDirectory(prefix="optimcheck-") as folder:
        run = _Run(request, Journal(folder), progress)
        try:
            while run.attempt():
                pass
        except KeyboardInterrupt:
            run.read_news()
            run.report.stopped = "interrupted"
        return run.finish()


class _Run:
    def __init__(self, request: Request, journal: Journal, progress: Progress) -> None:
        self.request, self.journal, self.progress = request, journal, progress
        self.report = Report(
            settings={"targets": list(request.targets), **asdict(request.settings)}
        )
        self.planned: dict[str, Result] | None = None
        self.results: dict[str, Result] = {}
        self.broken: set[str] = set()
        #: By process, the latest class that it began to probe.
        self.probing: dict[int, str] = {}
        #: By process, the cell that it is in.
        self.running: dict[int, str] = {}
        #: Whether a process of this child has left, after a cell that broke its device.
        self.retired = False

    def attempt(self) -> bool:
        """Run one child. Returns whether a cell ended it, so that another should go on."""
        done, self.retired = frozenset({*self.results, *self.broken}), False
        try:
            self.journal.request = replace(self.request, done=done)
            self.journal.pytest_settings.write_text("[pytest]\n")
        except OSError as error:
            return self._give_up(self.journal.unwritable(error))
        with child.started(self.journal) as pytest:
            while pytest.process.poll() is None and not (self.report.stopped or pytest.trouble):
                time.sleep(0.1)
                self.read_news()
        self.read_news()
        if pytest.trouble:
            return self._give_up(pytest.trouble)
        if self.planned is None:
            deaths = {address: self._death(pid) for pid, address in self.probing.items()}
            if memory.ran_out("".join(pytest.last_lines)):  # some libraries then abort
                aborted = (address for address in deaths if deaths[address].code == codes.DIED)
                deaths |= dict.fromkeys(aborted, Death(*NO_MEMORY))
            known, self.probing = self.request.unsafe, {}
            if deaths.keys() - known.keys() and pytest.process.returncode != INTERRUPTED:
                self.request = replace(self.request, unsafe={**deaths, **known})
                return True
            raise BadInput(f"the tests could not start:\n{self._last_words(pytest)}")

        dead, self.running = ({} if self.report.stopped else self.running), {}
        for pid, name in dead.items():
            self._add(self._crash(self.planned[name], pid, "".join(pytest.last_lines)))
        if self.report.stopped:
            return False
        remaining = self.planned.keys() - self.results.keys() - self.broken
        ended_by_a_cell = bool(dead or self.retired)
        if remaining and not ended_by_a_cell and not self.broken:
            self.report.errors.append(f"pytest ended early:\n{self._last_words(pytest)}")
        return bool(remaining and ended_by_a_cell)

    def _give_up(self, reason: str) -> bool:
        """End the run with the results so far. The cells that were running are not to blame."""
        if self.planned is None:
            raise BadInput(reason)
        self.report.errors.insert(0, reason)
        return False

    def read_news(self) -> None:
        for pid, event in self.journal.news():
            if "bad_input" in event:
                raise BadInput(event["bad_input"])
            if "plan" in event:
                self._adopt(event["plan"])
            elif "probing" in event:
                self.probing[pid] = event["probing"]
            elif "reach" in event:
                self.report.add_reach(event["reach"])
            elif "result" in event:
                self.running.pop(pid, None)
                self.retired |= event.get("last", False)
                self._add(Result.from_json(event["result"]))
            elif "error" in event:
                self.running.pop(pid, None)
                self.broken.add(event["about"])
                self.report.errors.append(event["error"])
            else:
                self.running[pid] = event["cell"]

    def _adopt(self, plan: dict[str, Any]) -> None:
        self.planned = {cell.id: cell for cell in map(Result.from_json, plan.pop("cells"))}
        # Each child sends the plan, with any errors of its probing.
        plan["errors"] = list(dict.fromkeys([*self.report.errors, *plan["errors"]]))
        self.report = replace(
            self.report, results=list(map(Result.from_json, plan.pop("skipped"))), **plan
        )
        self.progress(len(self.results), len(self.planned), None)

    def _add(self, result: Result) -> None:
        if self.report.stopped:
            return
        waive(result, self.request.waivers, self.report.build)
        self.results[result.id] = result
        if self.request.stop_at_first_failure and result.fails(self.report.strict):
            self.report.stopped = "first failure"
        self.progress(len(self.results), len(self.planned or ()), result)

    def _death(self, pid: int) -> Death:
        return death_in(
            self.journal.stack_of(pid).read_text(errors="replace"), self.request.timeout
        )

    def _crash(self, cell: Result, pid: int, last_words: str) -> Result:
        """The result of the cell in which a process died."""
        case, death = self.journal.last_case(pid), self._death(pid)
        lost = SkippedCase(
            label="*", gap=LOST, reason="the other cases of a cell whose process died"
        )
        if death.code == codes.DIED and memory.ran_out(last_words):  # some libraries then abort
            label = case["label"] if case else "*"
            costly = SkippedCase(label=label, gap=NO_MEMORY.code, reason=NO_MEMORY.reason)
            return replace(cell, skipped_cases=[costly, lost]).decided()
        finding = Finding(
            **case or {"case": cell.id, "kwargs": {}},
            kind="crash",
            code=death.code,
            symptom=death.symptom,
            message=f"{death.symptom} ({death.place})" if death.place else death.symptom,
        )
        return replace(cell, findings=[finding], skipped_cases=[lost]).decided()

    def _last_words(self, pytest: child.Child) -> str:
        stacks = [
            path.read_text(errors="replace")[:2000] for path in self.journal.folder.glob("*.stack")
        ]
        return "".join(["".join(pytest.last_lines)[-3000:], *stacks]).strip()

    def finish(self) -> Report:
        planned = self.planned or {}
        ran = [self.results[name] for name in planned if name in self.results]
        missing = [name for name in planned if name not in self.results]
        report = replace(self.report, results=ran + self.report.results, missing=missing)
        apply(report, self.request.waivers)
        return report
