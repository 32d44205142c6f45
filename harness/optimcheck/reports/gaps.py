"""What a run did not judge, by name; and for an inconclusive cell, what to do about it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from optim_db import DTYPES

from ..core.wording import counted, first_sentence, shortened, some
from ..results.records import CaseRecord, Result, SkippedCase
from ..results.report import Report
from ..results.verdicts import HABITS_ONLY, NO_BUDGET, OUT_OF_MEMORY, UNRESOLVED
from .explanations import explanation_of

SHOWN_REASONS, FEW = 4, 3


def inconclusive(report: Report) -> Iterator[str]:
    cells = defaultdict(list)
    for result in report.results:
        if result.verdict == "inconclusive":
            cells[result.reason, _gap_of(result)].append(result.id)
    for (reason, gap), ids in cells.items():
        yield f"Inconclusive, as {reason}: {some(ids)}. {explanation_of(gap).mend}"


def _gap_of(result: Result) -> str:
    cases: list[CaseRecord | SkippedCase] = [*result.cases, *result.skipped_cases]
    return next((c.gap for c in cases if c.gap and c.reason == result.reason), UNRESOLVED)


def not_checked(report: Report, brief: bool) -> Iterator[str]:
    """A line for each reason, the commonest first; and then the checks that do not apply."""
    results, errors = defaultdict(list), dict[tuple[str, str], str]()
    for result in report.results:
        for reason in result.gaps:
            if brief and reason.startswith("unsupported: "):  # one error stands for its check's
                reason = errors.setdefault((result.optimizer, result.check), reason)
            if (result.verdict, result.reason) != ("inconclusive", reason):
                results[(first_sentence if brief else shortened)(reason, 240)].append(result)
    # A limit of this machine's comes first, since another machine could judge those cases.
    costly = {c.reason for r in report.results for c in r.skipped_cases if c.gap == OUT_OF_MEMORY}
    reasons = sorted(results, key=lambda reason: (reason not in costly, -len(results[reason])))
    several = len({result.optimizer for result in report.results}) > 1
    shown = SHOWN_REASONS if brief else 10 * SHOWN_REASONS
    for reason in reasons[:shown]:
        own = results[reason]
        whose = f", for {some(_each(own, 'optimizer'), FEW)}" if several else ""
        where = f"{counted(len(own), 'case')} of {some(_each(own, 'check'))}{whose}"
        yield f"Not checked, in {where}: {reason}"
    if rest := [result for reason in reasons[shown:] for result in results[reason]]:
        see = "Add -v" if brief else "See the JSON or HTML report"
        yield f"Not checked, in some cases of {some(_each(rest, 'check'), 12)}. {see} for why."
    yield from _whole_cells(report, brief)


def _whole_cells(report: Report, brief: bool) -> Iterator[str]:
    """The optimizers, dtypes and checks of which no cell ran."""
    by_name = defaultdict(list)
    for result in report.results:
        by_name[result.optimizer].append(result)
    lacking, untouched = defaultdict(list), defaultdict(list)
    for name, own in by_name.items():
        ran = [result for result in own if result.verdict != "skipped"]
        dtypes = [d for d in DTYPES if d in _each(own, "dtype") and d not in _each(ran, "dtype")]
        if not ran:
            untouched[own[0].reason].append(name)
        elif dtypes:
            reasons = [str(result.reason) for result in own if result.dtype in dtypes]
            why = (
                "unsupported" if any(it.startswith("unsupported") for it in reasons) else reasons[0]
            )
            lacking[", ".join(dtypes), why].append(name)
    for reason, names in untouched.items():
        yield f"Not checked at all, {some(names)}: {reason}"
    for (words, why), names in lacking.items():
        yield f"Not checked, in {words}, for {some(names)}: {why}"

    partly = [own for own in by_name.values() if any(r.verdict != "skipped" for r in own)]
    # A cell that ran cases has the more telling reason, so it comes last.
    cells = sorted((result for own in partly for result in own), key=lambda r: bool(r.cases))
    idle = {result.check: result.reason for result in cells}
    for result in report.results:
        if result.verdict != "skipped":
            idle.pop(result.check, None)
    if not brief:
        yield from (f"Not checked, in {check}: {reason}" for check, reason in idle.items())
        return
    if lenient := [check for check, reason in idle.items() if reason == HABITS_ONLY]:
        yield f"Checked only for conventions, which --strict enforces: {', '.join(lenient)}"
    if "cost" in idle and idle["cost"] == NO_BUDGET:
        yield "Not checked, in cost: there is no budget, so the counts are only kept for `compare`"
    if rest := [check for check, reason in idle.items() if reason not in (HABITS_ONLY, NO_BUDGET)]:
        yield f"Not checked, as they do not apply: {', '.join(rest)}. Add -v for the reasons."


def _each(results: Iterable[Result], field: str) -> list[str]:
    return list(dict.fromkeys(getattr(result, field) for result in results))
