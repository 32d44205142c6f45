"""Did the numbers move? The base's fingerprints are the oracle for what has no reference."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean

from optim_db import codes

from ..core.wording import counted, some
from . import costs
from .causes import Cause, causes_of
from .records import CaseRecord, Finding, Fingerprint, Result
from .report import Report

#: For one optimizer.
MOST_LISTED = 3


@dataclass
class Change:
    optimizer: str
    #: Which optimizer, under which options, from which step, and by how much.
    words: str


def changes(base: Report, new: Report) -> list[Change]:
    pairs = _cells_of_both(base, new)
    found = []
    for name in dict.fromkeys(result.optimizer for _, result in pairs):
        own = [pair for pair in pairs if pair[1].optimizer == name]
        causes = causes_of([with_moves(*pair) for pair in own])
        habits = dict.fromkeys(words for pair in own for words in new_conventions(*pair))
        # What moves every kind of case is one change, however its cases are grouped.
        apart = 0 if causes and causes[0].where == name else MOST_LISTED
        found += [Change(name, _described(cause.where, [cause])) for cause in causes[:apart]]
        if rest := causes[apart:]:
            found.append(Change(name, _described(f"{name}, elsewhere" if apart else name, rest)))
        found += [Change(name, f"{name} has a new convention: {words}") for words in habits]
        found += [Change(name, words) for words in costs.described(own)]
        if lost := list(dict.fromkeys(words for pair in own for words in lost_refusals(*pair))):
            found.append(Change(name, f"{name} no longer refuses {'; '.join(lost)}"))
        defaults = dict.fromkeys(text for pair in own for text in find_changed_defaults(*pair))
        found += [Change(name, f"{name} has a new default: {text}") for text in defaults]
    return found


def comparable(base: Report, new: Report) -> set[str]:
    """The optimizers that have a fingerprint of the same inputs in both."""
    return {old.optimizer for old, now in _cells_of_both(base, new) if any(_pairs(old, now))}


def _cells_of_both(base: Report, new: Report) -> list[tuple[Result, Result]]:
    before = {result.id: result for result in base.results}
    return [(before[result.id], result) for result in new.results if result.id in before]


def new_conventions(old: Result, new: Result) -> list[str]:
    """A convention fails no run, so only a comparison can say that it was not there before."""
    had = {(finding.label, finding.code) for finding in old.findings}
    ran = {case.label for case in old.cases if case.outcome == "right"}
    fresh = (f for f in new.findings if f.label in ran and (f.label, f.code) not in had)
    return [finding.symptom for finding in fresh if finding.kind == "convention"]


def lost_refusals(old: Result, new: Result) -> list[str]:
    tried = new.refuses is not None
    return [words for words in old.refuses or () if tried and words not in (new.refuses or ())]


def find_changed_defaults(old: Result, new: Result) -> list[str]:
    """Describe each option that has different recorded defaults in `old` and `new`."""
    old_defaults, new_defaults = old.defaults or {}, new.defaults or {}
    return [
        f"{name}={new_defaults[name]!r}, which was {value!r}"
        for name, value in old_defaults.items()
        if new_defaults.get(name, value) != value
    ]


def with_moves(old: Result, new: Result) -> Result:
    """The new result with only the comparable cases, and a finding for each that moved."""
    cases, findings = [], []
    for case, ours, theirs in _pairs(old, new):
        moves = list(_moves(ours, theirs))
        cases.append(
            replace(case, outcome="wrong", sound_sizes=[], sound_shapes=[]) if moves else case
        )
        if moves:
            findings.append(
                Finding(
                    case=f"{new.id}/{case.label}",
                    kind="wrong",
                    code=codes.DIFFERS,
                    kwargs={},
                    message="the parameter differs from its base",
                    facts={**case.facts, "error": moves[-1][1]},
                    step=moves[0][0],
                    label=case.label,
                    law=case.law,
                )
            )
    return replace(new, cases=cases, findings=findings).decided()


def _pairs(old: Result, new: Result) -> Iterator[tuple[CaseRecord, Fingerprint, Fingerprint]]:
    """A case that is wrong on either side is listed as broken or fixed, and not here."""
    before = {case.label: case for case in old.cases if case.outcome != "wrong"}
    for case in new.cases:
        ours, theirs = case.fingerprint, case.label in before and before[case.label].fingerprint
        if ours and theirs and ours.inputs == theirs.inputs and case.outcome != "wrong":
            yield case, ours, theirs


def _moves(ours: Fingerprint, theirs: Fingerprint) -> Iterator[tuple[int, float]]:
    """Each step after which the two differ, and by what share of the update."""
    for a, b in zip(ours.marks, theirs.marks, strict=False):
        gaps = [abs(x - y) for x, y in zip(a.projections, b.projections, strict=False)]
        if a.step == b.step and max(gaps, default=0) > max(a.allowed, b.allowed):
            yield a.step, fmean(gap**2 for gap in gaps) ** 0.5 / (b.size or a.size or 1)


def _described(where: str, causes: list[Cause]) -> str:
    findings = [finding for cause in causes for _, finding in cause.sightings]
    checks = list(dict.fromkeys(check for cause in causes for check in cause.checks))
    first = min(finding.step or 1 for finding in findings)
    share = float(f"{100 * max(finding.facts['error'] for finding in findings):.2g}")
    start = "" if "from step" in where else f"from step {first}, "
    extent = f"{counted(len(findings), 'case')} of {some(checks)}"
    subject = causes[0].example().result.subject
    whole = {"optimizer": "update", "scheduler": "lr", "average": "average"}[subject]
    return f"{where}: {start}by up to {share:g}% of the {whole} [{extent}]"
