"""A waiver, which is one [[known]] table of a baseline, and which findings it accounts for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from optim_db import BadInput, OptimizerInfo, codes
from optim_db.defects import DEFECT_IDS
from optim_db.devices import type_name
from optim_db.names import require_known
from optim_db.selectors import Where

from ...core.settings import CHECK_NAMES, PROFILES
from ...core.wording import some
from ..records import Finding, Result
from ..report import Report
from ..symptoms import gist
from ..verdicts import INAPPLICABLE

#: Starts the `known` of a finding that a baseline waives, in reports.
BY_BASELINE = "baseline: "
_LISTS_EDITS = re.compile(r"it departs from [^:]+: \S")


@dataclass(frozen=True, kw_only=True)
class Waiver(Where):
    optimizer: str
    #: The finding's symptom must contain one of these. Numbers in them match any number.
    symptoms: Sequence[str] = ()
    #: By option or tag, its value or a list of values. TOML has no None: write "None".
    when: Mapping[str, Any] = field(default_factory=dict)
    #: For a deviation that no edit explains, the projections of the update that is tolerated.
    fingerprint: Sequence[float | int] = ()
    #: The profile that it takes to see the fault.
    profile: str = "gate"
    #: The fault shows on some seeds only, so that one run without it proves nothing.
    intermittent: bool = False
    reason: str

    def __post_init__(self) -> None:
        super().__post_init__()
        require_known("check", self.checks, CHECK_NAMES)
        require_known("profile", [self.profile], PROFILES)
        if not self.reason.strip():
            raise BadInput("its reason is empty; say why the fault is tolerated")

    def concerns(self, result: Result, build: str) -> bool:
        return result.optimizer == self.optimizer and self.selects(result, build)

    def fits(self, facts: Mapping[str, Any]) -> bool:
        values = ((in_toml(facts.get(name)), wanted) for name, wanted in self.when.items())
        return all(
            value == wanted or (isinstance(wanted, list) and value in wanted)
            for value, wanted in values
        )

    def findings_in(self, result: Result, build: str) -> list[Finding]:
        def covers(finding: Finding) -> bool:
            checks = (result.check, *finding.also.get("check", ()))
            return any(self.concerns(replace(result, check=check), build) for check in checks)

        return [
            finding
            for finding in (result.findings if result.optimizer == self.optimizer else ())
            if covers(finding)
            and self.fits(finding.facts)
            and any(_matches_symptom(text, finding) for text in self.symptoms or [""])
            and self._matches_fingerprint(finding)
        ]

    def _matches_fingerprint(self, finding: Finding) -> bool:
        if not (self.fingerprint and finding.fingerprint):
            return not self.fingerprint
        actual, tolerance = finding.fingerprint["projections"], finding.fingerprint["allowed"]
        return len(actual) == len(self.fingerprint) and all(
            abs(a - b) <= tolerance for a, b in zip(actual, self.fingerprint, strict=True)
        )

    def is_absent(self, report: Report) -> bool:
        """Whether every case that it describes ran, and was right."""
        settings, build = report.settings, report.build
        filters = {name: settings.get(name) for name in ("checks", "impls", "dtypes")}
        if (
            report.partial
            or (self.profile == "full" and settings.get("profile") != "full")
            or any(
                chosen and not set(getattr(self, name) or [None]) <= set(chosen)
                for name, chosen in filters.items()
            )
        ):
            return False
        results = [result for result in report.results if self.concerns(result, build)]
        tried = [r for r in results if any(self.fits(case.facts) for case in r.cases)]
        devices = {name for r in tried for name in (r.device, type_name(r.device))}
        return (
            bool(tried)
            and set(self.devices or ["cpu"]) <= devices
            and not any(self.findings_in(r, build) or self._may_hide_in(r) for r in results)
        )

    def _may_hide_in(self, result: Result) -> bool:
        """Whether one of its cases has another fault, was not conclusive, or no longer runs."""
        faults = (
            f for f in result.findings if f.kind != "convention" and f.known not in DEFECT_IDS
        )
        unclear = (case for case in result.cases if case.outcome == "inconclusive")
        unrun = [case for case in result.skipped_cases if case.gap != INAPPLICABLE]
        return (
            result.died
            or any(not case.facts for case in unrun)
            or any(self.fits(item.facts) for items in (faults, unclear, unrun) for item in items)
        )


def _matches_symptom(text: str, finding: Finding) -> bool:
    """Return whether the finding's symptom contains `text`, in which numbers are wildcards.

    A `text` that lists the edits of a deviation must list them all, with their exact numbers.
    """
    if finding.code == codes.DEPARTS and _LISTS_EDITS.match(text) and "#" not in text:
        return text in finding.symptom and text.count("; ") == finding.symptom.count("; ")
    return gist(text) in gist(finding.symptom) or text in finding.symptom


def _warn_of_missing_fingerprints(report: Report, waivers: Sequence[Waiver]) -> list[str]:
    return [
        f"entry {number} of the baseline ({waiver.optimizer}) has no fingerprint, so it waives any "
        "deviation from the algorithm; delete the entry and run --update-baseline"
        for number, waiver in enumerate(waivers, 1)
        if not waiver.fingerprint
        and any(f.fingerprint for r in report.results for f in waiver.findings_in(r, report.build))
    ]


def in_toml(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(in_toml, value))
    return "None" if value is None else value


def too_wide(waivers: Sequence[Waiver]) -> list[str]:
    """A warning for each empty list, which reads as "none" and means "all"."""
    return [
        f"entry {number} of the baseline ({waiver.optimizer}) has {name} = [], which waives all "
        f"{name}; list them, or leave the key out"
        for number, waiver in enumerate(waivers, 1)
        for name in ("checks", "impls", "dtypes", "devices", "symptoms")
        if getattr(waiver, name) == []
    ]


def require_known_impls(waivers: Sequence[Waiver], entries: Iterable[OptimizerInfo]) -> None:
    """Refuse a misspelt implementation. Which ones there are depends on the optimizer."""
    by_name = {entry.name: entry for entry in entries}
    for number, waiver in enumerate(waivers, 1):
        try:
            if waiver.optimizer in by_name:
                by_name[waiver.optimizer].require_impls(waiver.impls)
        except BadInput as error:
            raise BadInput(f"the baseline, entry {number} ({waiver.optimizer}): {error}") from None


def waive(result: Result, waivers: Iterable[Waiver], build: str) -> None:
    for waiver in waivers:
        if findings := waiver.findings_in(result, build):
            result.waive(f"{BY_BASELINE}{waiver.reason}", findings)


def apply(report: Report, waivers: Sequence[Waiver]) -> None:
    for result in report.results:
        waive(result, waivers, report.build)
    report.too_wide = too_wide(waivers)
    unpinned = _warn_of_missing_fingerprints(report, waivers)
    report.warnings += [warning for warning in unpinned if warning not in report.warnings]
    report.stale = [
        f"entry {number}, of {waiver.optimizer} ({waiver.reason})"
        for number, waiver in enumerate(waivers, 1)
        if not waiver.intermittent and waiver.is_absent(report)
    ]
    # Such an entry can never become stale, though its optimizer may be misspelt or long gone.
    strangers = {w.optimizer for w in waivers} - {result.optimizer for result in report.results}
    warning = (
        f"the baseline names optimizers that this run does not have: {some(sorted(strangers))}"
    )
    if strangers and not report.partial and warning not in report.warnings:
        report.warnings.append(warning)
