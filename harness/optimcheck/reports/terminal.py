"""The report in a terminal: progress while it runs, then what to fix and what was checked."""

import contextlib
import textwrap
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from ..core.wording import counted, first_sentence, printable, some
from ..results.causes import Cause
from ..results.comparison import Comparison
from ..results.records import Result
from ..results.report import PASSED, Report
from ..workers import parent
from . import text
from .costs import cost_table
from .matrix import matrix_text


def console(stderr: bool = False) -> Console:
    """It prints text as it is: no markup, and no wrapping that would break a command."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextlib.contextmanager
def progress() -> Iterator[parent.Progress]:
    """A bar in a terminal. A log gets a line for each fifth of the run."""
    errors = console(stderr=True)
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    failed = 0
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("importing torch", total=None)

        def update(done: int, total: int, latest: Result | None) -> None:
            nonlocal failed
            failed += bool(latest and latest.verdict == "failed")
            status = f"{failed} failed  {printable(latest.optimizer) if latest else ''}"
            bar.update(task, completed=done, total=total, description=status)
            if latest and not errors.is_terminal and total >= 100 and 5 * done % total < 5:
                errors.print(f"{done}/{total} cells, {failed} failed")

        yield update


def show(report: Report, verbose: bool = False) -> None:
    """The causes come first, and the status last."""
    out = console()
    causes = report.causes()
    _list(out, counted(len(causes), "cause"), causes, "bold red")
    for number, cause in enumerate(causes, 1):
        _detail(out, number, cause)
    conventions = report.conventions()
    title = "Conventions, which differ from torch.optim's habits and fail only under --strict"
    if verbose or report.strict:
        _list(out, title, conventions, "yellow")
    elif conventions:
        out.print(f"{title}:", style="yellow")
        for line in text.habits(conventions):
            out.print(printable(f"  - {line}"))
    if report.strict:
        for number, cause in enumerate(conventions, 1):
            _detail(out, number, cause)

    if report.results and verbose:
        out.print(matrix_text(report.results), end="\n\n")
    if (verbose or "cost" in report.settings.get("checks", ())) and (
        table := cost_table(report.results)
    ):
        out.print(table, end="\n\n")
    for line in text.assumptions(report):
        out.print(printable(line))
    for line in text.tested(report):
        out.print(printable(line), style="dim")
    for note in text.notes(report, brief=not verbose):
        out.print(printable(note))
    style = "bold green" if report.conclusion()[0] == PASSED else "bold red"
    out.print(printable(f"optimcheck {text.summary(report)}"), style=style)


def show_comparison(comparison: Comparison) -> None:
    out = console()
    _list(out, "Broke", comparison.broke, "bold red")
    for number, cause in enumerate(comparison.broke, 1):
        _detail(out, number, cause)
    _list(out, "Fixed", comparison.fixed, "bold green")
    for title, lines in text.changes(comparison):
        if lines:
            out.print(f"{title}:", style="bold red" if title == "Changed" else "yellow")
            out.print(printable("".join(f"     {line}\n" for line in lines)))
    if comparison.untested:
        out.print("Stopped testing:", style="bold red")
        for reason, cells in comparison.untested.items():
            out.print(printable(f"     {some(cells, 1)}: {first_sentence(reason, 240)}"))
        out.print()
    style = "bold red" if comparison.status else "bold green"
    out.print(f"optimcheck: {text.comparison_summary(comparison)}", style=style)


def _list(out: Console, title: str, causes: list[Cause], style: str) -> None:
    if causes:
        out.print(f"{title}:", style=style)
        for number, cause in enumerate(causes, 1):
            out.print(printable(f"{number:3}. {cause.headline}"), end=" ")
            out.print(printable(f"[{cause.extent}]"), style="dim")
        out.print()


def _detail(out: Console, number: int, cause: Cause) -> None:
    out.print(printable(f"{number}. {cause.where}"), style="bold")
    out.print(textwrap.indent(text.describe_finding(*cause.example()), "   "), end="\n\n")
