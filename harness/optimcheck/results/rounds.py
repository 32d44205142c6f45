"""Joining what the same cells gave on several seeds."""

from collections.abc import Sequence
from dataclasses import replace

from .records import CaseRecord, Finding, Result, SkippedCase
from .report import Report


def over_seeds(seeds: Sequence[int], results: Sequence[Result]) -> Result:
    """One result for a cell, in which each label ends in its seed."""

    def marked[Labelled: (CaseRecord, Finding, SkippedCase)](
        items: list[Labelled], seed: int
    ) -> list[Labelled]:
        return [replace(item, label=f"{item.label}/seed{seed}") for item in items]

    return _joined(
        [
            replace(
                result,
                cases=marked(result.cases, seed),
                findings=marked(result.findings, seed),
                skipped_cases=marked(result.skipped_cases, seed),
            )
            for seed, result in zip(seeds, results, strict=True)
        ]
    )


def continued(earlier: Report, later: Report) -> Report:
    """One report for two rounds over the same cells. The later may have been cut short."""
    more = {result.id: [result] for result in later.results}
    report = replace(
        earlier,
        results=[_joined([result, *more.get(result.id, ())]) for result in earlier.results],
        # Every cell has a result from the earlier round, but a fault of the run must still show.
        missing=later.missing if later.errors else [],
        errors=[*earlier.errors, *later.errors],
        stopped=later.stopped,
        stale=[entry for entry in earlier.stale if entry in later.stale],
    )
    report.add_reach(later.reach)
    return report


def _joined(results: Sequence[Result]) -> Result:
    return replace(
        results[0],
        cases=[case for result in results for case in result.cases],
        findings=[finding for result in results for finding in result.findings],
        skipped_cases=[case for result in results for case in result.skipped_cases],
        awaited=list(dict.fromkeys(name for result in results for name in result.awaited)),
        seconds=round(sum(result.seconds for result in results), 4),
    ).decided()
