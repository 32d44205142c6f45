"""The report as one page that needs no other file. Its parts are in `page/`."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from optim_db.defects import DEFECTS, KnownDefect

from ..core.wording import counted, printable
from ..results.causes import Cause
from ..results.patterns import Sighting
from ..results.records import Result
from ..results.report import Report
from ..results.verdicts import VERDICTS
from . import costs, plot, text
from .matrix import MARKS, matrix_of

PARTS = Path(__file__).with_name("page")


class Topic(NamedTuple):
    """A cause, a convention or a waiver: the page gives each an example, and a filter."""

    #: Such as "cause 3".
    label: str
    headline: str
    extent: str
    example: Sighting
    cells: set[str]
    defect: KnownDefect | None = None


def render(report: Report) -> str:
    import jinja2  # slow to import, and few runs need it

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PARTS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(text=text, plot=plot, counted=counted, digest=_digest, marks=MARKS)
    causes = list(_explained("cause", report.causes(), report))
    conventions = list(_explained("convention", report.conventions(), report))
    waivers = list(_waivers(report.results))
    page = environment.get_template("report.html").render(
        report=report,
        causes=causes,
        conventions=conventions,
        waivers=waivers,
        costs=costs,
        cost_rows=costs.cost_rows(report.results),
        matrix=matrix_of(report.results),
        results=sorted(report.results, key=lambda result: VERDICTS.index(result.verdict)),
        labels=_labels_by_cell([*causes, *conventions, *waivers]),
        style=(PARTS / "style.css").read_text(encoding="utf-8"),
        script=(PARTS / "script.js").read_text(encoding="utf-8"),
    )
    return printable(page)


def _explained(noun: str, causes: Iterable[Cause], report: Report) -> Iterator[Topic]:
    for number, cause in enumerate(causes, 1):
        cells = {result.id for result, _ in cause.sightings}
        example = cause.example(report.scripts)
        yield Topic(f"{noun} {number}", cause.headline, cause.extent, example, cells)


def _waivers(results: Iterable[Result]) -> Iterator[Topic]:
    waived = defaultdict(list)
    for result in results:
        for finding in result.findings:
            if finding.known:
                waived[finding.known].append(Sighting(result, finding))
    defects = {defect.id: defect for defect in DEFECTS}
    for number, (name, sightings) in enumerate(sorted(waived.items()), 1):
        defect = defects.get(name)
        yield Topic(
            label=f"known {number}",
            headline=f"{name}: {defect.title}" if defect else name,
            extent=counted(len({finding.case for _, finding in sightings}), "case"),
            example=sightings[0],
            cells={result.id for result, _ in sightings},
            defect=defect,
        )


def _labels_by_cell(topics: Iterable[Topic]) -> dict[str, list[str]]:
    labels = defaultdict(list)
    for topic in topics:
        for cell in topic.cells:
            labels[cell].append(topic.label)
    return dict(labels)


def _digest(source: str) -> str:
    """How the page's content security policy names the only script and style that it admits."""
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
