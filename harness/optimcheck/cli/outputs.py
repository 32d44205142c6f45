"""The arguments that say where reports go."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from optim_db import BadInput

from ..core import files
from ..reports import html, junit, markdown, terminal
from ..results.report import Report

FORMATS: dict[str, tuple[str, Callable[[Report], str]]] = {
    "json": ("write every result as JSON", Report.to_json),
    "junit": ("write JUnit XML, for a CI service", junit.render),
    "markdown": ("write Markdown, for a job summary", markdown.render),
    "html": ("write one self-contained HTML page", html.render),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reports")
    group.add_argument(
        "-v",
        "--verbose",
        action="store_true",
        help="also show each optimizer's checks, and all notes",
    )
    for name, (purpose, _) in FORMATS.items():
        group.add_argument(f"--{name}", type=Path, metavar="FILE", help=purpose)


def require_safe(options: argparse.Namespace, inputs: Iterable[Path]) -> None:
    """Refuse a report that is unwritable, or would overwrite the baseline or another file used."""
    paths = {f"--{name}": getattr(options, name) for name in FORMATS}
    files.require_outputs(paths, [*inputs, options.baseline] if options.baseline else inputs)


def publish(report: Report, options: argparse.Namespace) -> int:
    """Write the reports and show the run. One that cannot be written does not cost the others."""
    failures = []
    for name, (_, render) in FORMATS.items():
        if path := getattr(options, name):
            try:
                files.write(path, render(report))
            except BadInput as error:
                failures.append(str(error))
    terminal.show(report, options.verbose)
    if failures:
        raise BadInput(f"could not write {'; '.join(failures)}")
    return report.conclusion()[0]
