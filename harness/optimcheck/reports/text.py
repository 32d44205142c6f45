"""Findings and runs in words, for every format."""

import math
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from optim_db.habits import HABITS, OF_ROUTINES

from ..core.wording import apart, counted, literal, printable, shortened, some
from ..results.baseline.waiver import BY_BASELINE
from ..results.causes import Cause
from ..results.comparison import Comparison
from ..results.pairs import pairs_of
from ..results.records import Finding, Result
from ..results.report import Report
from ..results.verdicts import CONCLUSIVE
from . import gaps, sharding

SHOWN_PER_CELL = 3
SHOWN_LINES = 8


def replay_command(finding: Finding) -> str:
    return f"optimcheck replay {shlex.quote(finding.case)}"


def explain_command(finding: Finding) -> str:
    """A finding in an old report may have no code. The command then lists them all."""
    code = finding.habit or finding.code
    return "optimcheck explain" + f" {shlex.quote(code)}" * (code != "unknown")


def describe_finding(result: Result, finding: Finding) -> str:
    arguments = ", ".join(f"{name}={literal(value)}" for name, value in finding.kwargs.items())
    rows = {
        "config": f"{result.optimizer}({arguments}), {result.dtype} on {result.device}",
        finding.kind if finding.step is None else f"step {finding.step}": finding.message,
    }
    if finding.element:
        last = finding.element["history"][-1]
        got, expected, allowed = (float(last[name]) for name in ("got", "expected", "allowed"))
        rows["got"] = repr(got)
        rows["expected"] = repr(expected)
        if math.isfinite(got):
            error, most = apart(abs(got - expected), allowed)
            limit = f"rounding explains at most {most}" if allowed else "it must be exact"
            rows["off by"] = f"{error}, and {limit}"
    rows["rerun"] = replay_command(finding)
    rows["explain"] = explain_command(finding)
    lines = (f"{label:<10} {text}".replace("\n", "\n" + " " * 11) for label, text in rows.items())
    return printable("\n".join(lines))


def describe_cell(result: Result, strict: bool = False) -> str:
    """Why a cell fails: its first few cases in full, and the commands for the rest."""
    by_case: dict[str, Finding] = {}
    for finding in sorted(result.findings, key=lambda f: f.kind == "convention"):
        if not finding.known and (strict or finding.kind != "convention"):
            by_case.setdefault(finding.case, finding)
    findings = list(by_case.values())
    if not findings:
        return f"{result.id} is {result.verdict}: {result.reason}"
    parts = [f"{result.id}: {len(findings)} of {max(len(result.cases), len(findings))} cases fail"]
    parts += [describe_finding(result, finding) for finding in findings[:SHOWN_PER_CELL]]
    if rest := findings[SHOWN_PER_CELL:]:
        parts.append("\n".join(["The others:", *map(replay_command, rest)]))
    return printable("\n\n".join(parts))


def habits(conventions: list[Cause]) -> Iterator[str]:
    """A line for each habit that is not kept, with the first sign of that."""
    found = defaultdict(list)
    for result, finding in (each for cause in conventions for each in cause.sightings):
        found[finding.habit or finding.code].append((result.optimizer, finding))
    for name, own in found.items():
        who, sign = some(list(dict(own)), 3), shortened(own[0][1].symptom, 120)
        habit = {**HABITS, **OF_ROUTINES}.get(name)
        yield f"{name}, in {who}: " + (f"it {habit.departure} ({sign})" if habit else sign)


def tested(report: Report) -> Iterator[str]:
    environment, settings = report.environment, report.settings
    for package in environment.get("tested", ()):
        name = f"{package['name']} {package['version']}".removesuffix(" unversioned")
        yield f"{name} from {package['path']}"
    if "torch" in environment:
        devices = ", ".join(environment.get("devices", {}).values())
        how = ", ".join(f"{key} {settings[key]}" for key in ("profile", "seed") if key in settings)
        how += f" to {settings['last_seed']}" if "last_seed" in settings else ""
        where = f"on {devices}, " if devices else ""
        yield "; ".join(filter(None, [f"{where}with torch {report.build}", how]))


def assumptions(report: Report) -> Iterator[str]:
    """What was assumed of probed classes. Of many, only the JSON and HTML reports say it all."""
    if len(report.assumptions) > SHOWN_PER_CELL:
        yield f"{len(report.assumptions)} classes had no entry; run one to see what was assumed."
        return
    optimizers = {result.optimizer for result in report.results if result.subject == "optimizer"}
    for name, lines in report.assumptions.items():
        drafts = " (`optimcheck init` drafts one)" * (name in optimizers)
        yield f"{name} has no entry{drafts}, so it was probed:"
        yield from (f"  - {line}" for line in lines)


def notes(report: Report, brief: bool = False, reach: bool = True) -> Iterator[str]:
    """What a reader should know besides the failures."""
    yield from (f"Error: {error}" for error in report.errors[:SHOWN_PER_CELL])
    yield from (f"Warning: {warning}" for warning in (*report.warnings, *report.too_wide))
    yield from _diff(report)
    yield from _formulas(report, brief)
    yield from sharding.safety(report)
    yield from (f"Not covered: {gap}" for gap in report.uncovered)
    yield from gaps.inconclusive(report)
    yield from _checked(report)
    yield from gaps.not_checked(report, brief)
    if not brief:
        yield from (*_advice(report), *(_reach(report) if reach else ()))
    yield from _pairs(report)
    if emulated := sorted({result.check for result in report.results if result.emulated}):
        yield f"Emulated, with stand-ins for a GPU or the compiler: {some(emulated, 6)}"
    baselined = [name for name in report.known if name.startswith(BY_BASELINE)]
    if defects := [name for name in report.known if name not in baselined]:
        yield f"Known defects of torch, waived: {some(defects, 3)}. See `optimcheck explain NAME`."
    if baselined:
        yield f"Waived by the baseline, for {counted(len(baselined), 'reason')}"
    yield from (f"Stale baseline entry, as its fault is gone: {entry}" for entry in report.stale)
    if report.fixed:
        yield f"Fixed: these known defects no longer show: {', '.join(report.fixed)}"


def _formulas(report: Report, brief: bool) -> Iterator[str]:
    """Whether each optimizer's formula was judged. Those of which the same is said share a line."""
    if not any(result.check == "reference" for result in report.results):
        return
    names = defaultdict(list)
    ran = {result.optimizer for result in report.results if result.verdict != "skipped"}
    many = brief and len(report.assumptions) > SHOWN_PER_CELL
    for name, words in report.formulas.items():
        if name in ran:
            names[words.partition(":")[0] if many else words].append(name)
    for words, own in names.items():
        yield f"The formula of {some(own, 4 if 'its entry' in words else len(own))} is {words}"


def _diff(report: Report) -> Iterator[str]:
    """For a run of only what a diff can affect."""
    if not report.changed:
        return
    chosen = report.changed["chosen"]
    for reason in dict.fromkeys(chosen.values()):
        yield f"Chosen, as {reason}: {some([name for name in chosen if chosen[name] == reason])}"
    if unaffected := report.changed["unaffected"]:
        ref = report.changed["ref"]
        yield f"Not run, as the diff against {ref} leaves them alone: {some(unaffected)}"
    if unreached := report.unreached_changes:
        yield f"Changed, and reached by no case: {some(unreached, 20)}"


def _checked(report: Report) -> Iterator[str]:
    ran = [result for result in report.results if result.verdict in CONCLUSIVE]
    if not ran:
        return
    names, checks = (
        list(dict.fromkeys(getattr(r, key) for r in ran)) for key in ("optimizer", "check")
    )
    lines, reached = (sum(r[key] for r in report.reach.values()) for key in ("lines", "reached"))
    reach = f"; {_share(reached, lines)} of the lines that step, save and load ran" if lines else ""
    kinds = Counter({result.optimizer: result.subject for result in ran}.values())
    who = some(names if len(names) <= 4 else [counted(n, kind) for kind, n in kinds.items()])
    yield f"Checked: {who}, by {counted(len(checks), 'check')}{reach}"


def _pairs(report: Report) -> Iterator[str]:
    counts = pairs_of(report.results).values()
    if planned := sum(count["planned"] for count in counts):
        share = _share(sum(count["judged"] for count in counts), planned)
        yield f"Crossed: {share} of {planned:,} pairs of inputs were judged"


def _advice(report: Report) -> Iterator[str]:
    names = defaultdict(list)
    for result in report.results:
        for advice in result.advice:
            names[advice].append(result.optimizer)
    for advice, optimizers in names.items():
        yield f"Advice, for {some(list(dict.fromkeys(optimizers)))}: {advice}"


def _reach(report: Report) -> Iterator[str]:
    """The share of all lines that ran, and the others of the least reached optimizers."""
    lines, reached = (sum(r[key] for r in report.reach.values()) for key in ("lines", "reached"))
    if lines:
        yield f"Reach: {_share(reached, lines)} of the lines that step, save and load ran"
    partly = [name for name, reach in report.reach.items() if reach["missed"]]
    partly.sort(
        key=lambda name: report.reach[name]["reached"] / max(1, report.reach[name]["lines"])
    )
    for name in partly[:SHOWN_PER_CELL]:
        yield f"Not reached in {describe_reach(name, report.reach[name], SHOWN_LINES)}"
    if rest := partly[SHOWN_PER_CELL:]:
        yield f"Not reached in {counted(len(rest), 'more optimizer')}: see the JSON or HTML report"


def describe_reach(name: str, reach: Mapping[str, Any], most: int) -> str:
    missed = some(reach["missed"], most) if reach["missed"] else "none"
    return f"{name} ({_share(reach['reached'], reach['lines'])} ran): {missed}"


def _share(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{100 * part // whole}%" if whole else "no source"


def summary(report: Report) -> str:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in report.counts.items())
    cases = counted(sum(len(result.cases) for result in report.results), "case")
    if unclear := sum(c.outcome == "inconclusive" for r in report.results for c in r.cases):
        cases += f", {unclear} of them inconclusive"
    if skipped := sum(len(result.skipped_cases) for result in report.results):
        cases += f", and {skipped} not run"
    shard = f"shard {report.shard['number']}/{report.shard['of']} " if report.shard else ""
    return f"{shard}{report.conclusion()[1]} ({counts or 'no cells'}; {cases})"


def comparison_summary(comparison: Comparison) -> str:
    untested = sum(map(len, comparison.untested.values()))
    worse = comparison.broke or untested
    verdict = "worse than" if worse else "differs from" if comparison.changed else "no worse than"
    return (
        f"{verdict} its base (broke {len(comparison.broke)}, fixed {len(comparison.fixed)}, "
        f"changed {len(comparison.changed)}, stopped testing {counted(untested, 'cell')})"
    )


def changes(comparison: Comparison) -> Iterator[tuple[str, list[str]]]:
    """The parts of a comparison that are about moved numbers, each under its heading."""
    names = dict.fromkeys(change.optimizer for change in comparison.changed)
    accept = shlex.join(word for name in names for word in ("--accept", name))
    advice = [f"If that was meant, add {accept}"] if names else []
    yield "Changed", [*(change.words for change in comparison.changed), *advice]
    yield "Changed, and accepted", [change.words for change in comparison.accepted]
    if comparison.uncompared:
        why = "the two reports have no fingerprints of the same inputs"
        yield "Not checked", [f"whether the numbers of {some(comparison.uncompared)} moved: {why}"]
