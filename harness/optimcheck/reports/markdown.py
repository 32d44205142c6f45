"""The report as Markdown, for a job summary on GitHub, which drops one of more than 1 MiB."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from ..core.wording import counted, some
from ..results.causes import Cause
from ..results.comparison import Comparison
from ..results.records import Result
from ..results.report import COULD_NOT_RUN, FAILED, PASSED, Report
from ..results.verdicts import VERDICTS
from . import text
from .costs import cost_table
from .gfm import block, details, span
from .matrix import matrix_of, matrix_text

MARKS = {PASSED: ":white_check_mark:", FAILED: ":x:", COULD_NOT_RUN: ":warning:"}
STATUSES = {PASSED: "passed", FAILED: "failed", COULD_NOT_RUN: "could not run"}
#: Bytes for any one list, and for the examples under it. A report has few of either.
LIST_BYTES, EXAMPLE_BYTES = 16_000, 80_000
#: A long matrix comes in parts of so many optimizers, so that it can be cut between them.
MATRIX_ROWS = 40


def render(report: Report) -> str:
    causes, conventions = report.causes(), report.conventions()
    status, _ = report.conclusion()
    blocks = [f"## {MARKS[status]} optimcheck: {STATUSES[status]}", span(text.summary(report))]
    if causes:
        blocks += [f"### {counted(len(causes), 'cause')}", _headlines(causes)]
        blocks.append(_examples(causes, report.scripts))
    if conventions:
        why = "These differ from torch.optim's habits, and fail only under `--strict`."
        blocks += ["### Conventions", why, _headlines(conventions)]
        blocks += [_examples(conventions, report.scripts)] if report.strict else []
    if report.results:
        blocks += ["### Matrix", _matrix(report.results)]
    if table := cost_table(report.results):
        blocks.append(details("Costs", "", block(table)))
    blocks += _section("Notes", list(text.notes(report)))
    blocks += _section("Assumptions", list(text.assumptions(report)))
    blocks += _section("Tested", list(text.tested(report)))
    return "\n\n".join(blocks) + "\n"


def render_comparison(comparison: Comparison) -> str:
    blocks = [f"## {MARKS[comparison.status]} optimcheck: {text.comparison_summary(comparison)}"]
    if comparison.broke:
        blocks += ["### Broke", _headlines(comparison.broke), _examples(comparison.broke, {})]
    if comparison.fixed:
        blocks += ["### Fixed", _headlines(comparison.fixed)]
    for title, lines in text.changes(comparison):
        blocks += _section(title, lines)
    untested = [f"{some(cells)} ({reason})" for reason, cells in comparison.untested.items()]
    blocks += _section("Stopped testing", untested)
    return "\n\n".join(blocks) + "\n"


def _headlines(causes: Sequence[Cause]) -> str:
    lines = [
        f"{number}. {span(cause.headline)}<br><sub>{span(cause.extent)}</sub>"
        for number, cause in enumerate(causes, 1)
    ]
    return _within(LIST_BYTES, lines, "cause", joint="\n")


def _examples(causes: Sequence[Cause], scripts: Mapping[str, str]) -> str:
    examples = []
    for number, cause in enumerate(causes, 1):
        result, finding = cause.example(scripts)
        parts = [block(text.describe_finding(result, finding))]
        if script := scripts.get(finding.case):
            parts.append(block(script, "python"))
        examples.append(details(f"Reproduce {number}:", cause.where, *parts))
    return _within(EXAMPLE_BYTES, examples, "example")


def _matrix(results: Sequence[Result]) -> str:
    """One that is too long loses the optimizers that least need attention."""
    names = matrix_of(results).optimizers
    if len(names) > MATRIX_ROWS:
        by_urgency = sorted(results, key=lambda result: VERDICTS.index(result.verdict))
        names = list(dict.fromkeys(result.optimizer for result in by_urgency))
    groups = [set(names[i : i + MATRIX_ROWS]) for i in range(0, len(names), MATRIX_ROWS)]
    parts = [
        block(matrix_text(r for r in results if r.optimizer in group).plain) for group in groups
    ]
    return _within(2 * LIST_BYTES, parts, "part")


def _section(title: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"### {title}"
        yield _within(LIST_BYTES, list(map(_bullet, lines)), "line", joint="\n")


def _bullet(line: str) -> str:
    return f"  - {span(line[4:])}" if line.startswith("  - ") else f"- {span(line)}"


def _within(most_bytes: int, items: Sequence[str], noun: str, joint: str = "\n\n") -> str:
    sizes = accumulate(len((item + joint).encode()) for item in items)
    fitting = sum(size <= most_bytes for size in sizes)
    shown = joint.join(items[:fitting])
    if fitting == len(items):
        return shown
    cut = counted(len(items) - fitting, f"more {noun}")
    return f"{shown}\n\n*Cut to fit: {cut}. See the log or the HTML report.*"
