"""The report as JUnit XML, in the dialect of pytest and of Jenkins's junit-10.xsd."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ..core.wording import printable
from ..results.causes import Cause
from ..results.records import Result
from ..results.report import COULD_NOT_RUN, PASSED, Report
from . import text

COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: Report) -> str:
    causes = report.causes() + (report.conventions() if report.strict else [])
    headlines = [cause.headline for cause in causes]
    testcases = [*_whole_run(report), *_cells(report, causes, headlines)]
    outcomes = Counter(outcome.tag for testcase in testcases for outcome in testcase)
    counts = {name: str(outcomes[tag]) for name, tag in COUNTS.items()}

    seconds = f"{sum(result.seconds for result in report.results):.3f}"
    root = Element("testsuites", name="optimcheck", time=seconds)
    suite = SubElement(root, "testsuite", name="optimcheck", tests=str(len(testcases)))
    suite.attrib.update(counts, time=seconds)
    properties = SubElement(suite, "properties")
    for number, headline in enumerate(headlines, 1):
        SubElement(properties, "property", name=f"cause {number}", value=headline)
    SubElement(properties, "property", name="summary", value=text.summary(report))
    suite.extend(testcases)
    SubElement(suite, "system-out").text = "\n".join([*text.tested(report), *text.notes(report)])

    ElementTree.indent(root)
    # XML cannot hold a control character, even as an entity, and ElementTree lets them through.
    body = printable(ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def _whole_run(report: Report) -> Iterator[Element]:
    """What is wrong with a run and is no cell's fault, so that a red run is never green here."""
    status, reason = report.conclusion()
    cells_tell = status != COULD_NOT_RUN and any(r.fails(report.strict) for r in report.results)
    if status != PASSED and not cells_tell:
        testcase = Element("testcase", classname="optimcheck", name="the run as a whole", time="0")
        tag = "error" if status == COULD_NOT_RUN else "failure"
        lines = [reason, *text.notes(report), *(f"No result: {cell}" for cell in report.missing)]
        SubElement(testcase, tag, message=reason).text = "\n".join(lines)
        yield testcase


def _cells(report: Report, causes: Sequence[Cause], headlines: Sequence[str]) -> Iterator[Element]:
    """Failing cells come first, in the order of their causes."""
    indices = defaultdict(set)
    for index, cause in enumerate(causes):
        for result, _ in cause.sightings:
            indices[result.id].add(index)

    def rank(result: Result) -> tuple[bool, int]:
        return not result.fails(report.strict), min(indices[result.id], default=len(causes))

    for result in sorted(report.results, key=rank):
        yield _cell(result, report.strict, [headlines[i] for i in sorted(indices[result.id])])


def _cell(result: Result, strict: bool, headlines: Sequence[str]) -> Element:
    testcase = Element(
        "testcase",
        classname=f"{result.optimizer}.{result.check}",
        name=result.id,
        time=f"{result.seconds:.3f}",
    )
    if result.fails(strict):
        kinds = {finding.kind for finding in result.findings if not finding.known}
        kind = next((k for k in ("crash", "wrong", "convention") if k in kinds), result.verdict)
        message = headlines[0] if headlines else _reason(result)
        tag = "error" if kind == "crash" else "failure"
        lines = [
            *(f"Cause: {headline}" for headline in headlines),
            text.describe_cell(result, strict),
        ]
        SubElement(testcase, tag, type=kind, message=message).text = "\n\n".join(lines)
    elif result.verdict != "passed":
        SubElement(testcase, "skipped", type=result.verdict, message=_reason(result))
    return testcase


def _reason(result: Result) -> str:
    waivers = dict.fromkeys(finding.known for finding in result.findings if finding.known)
    why = "; ".join(waivers) if result.verdict == "known" else result.reason
    return f"{result.verdict}: {why}" if why else result.verdict
