"""The file that the owner of a device sends back. It is saved as it grows."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...core import files
from ...core.wording import shortened
from ...results.records import Result
from ...results.report import Report

#: Findings that are kept of each cell that fails, and how many such cells.
MOST_FINDINGS, MOST_CELLS = 2, 300


@dataclass
class Record:
    schema: int = 1
    #: "unfinished", until the run has ended in some way.
    conclusion: str = "unfinished"
    environment: dict[str, Any] = field(default_factory=dict)
    #: By known defect, "passes" or how its reproducer fails on the device.
    reproducers: dict[str, str] = field(default_factory=dict)
    planned_cells: int = 0
    verdicts: dict[str, int] = field(default_factory=dict)
    #: By known defect, how many findings it accounted for.
    known: dict[str, int] = field(default_factory=dict)
    #: By reason, how many cases.
    not_run: dict[str, int] = field(default_factory=dict)
    inconclusive: list[str] = field(default_factory=list)
    failed: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    causes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def add(self, result: Result) -> None:
        _count(self.verdicts, [result.verdict])
        _count(self.known, [finding.known for finding in result.findings if finding.known])
        _count(self.not_run, [case.reason for case in result.skipped_cases])
        if result.verdict == "inconclusive":
            self.inconclusive.append(result.id)
        if result.verdict == "failed" and len(self.failed) < MOST_CELLS:
            self.failed[result.id] = [
                {
                    "case": finding.case,
                    "message": shortened(finding.message, 400),
                    "element": finding.element and finding.element["history"][-1],
                }
                for finding in [f for f in result.findings if not f.known][:MOST_FINDINGS]
            ]

    def finish(self, report: Report) -> None:
        self.conclusion = report.conclusion()[1]
        self.causes = [cause.headline for cause in report.causes()]
        self.errors = [shortened(error, 400) for error in report.errors[:MOST_FINDINGS]]

    def save(self, path: Path) -> None:
        files.write(path, json.dumps(asdict(self), indent=1) + "\n")


def _count(counts: dict[str, int], keys: list[str]) -> None:
    for key in keys:
        counts[key] = counts.get(key, 0) + 1
