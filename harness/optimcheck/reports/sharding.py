"""For each optimizer, whether it is safe under FSDP2, by its cells of `sharded`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from optim_db.options import Options

from ..core.wording import first_sentence, some
from ..results.records import Result
from ..results.report import Report
from ..results.verdicts import REFUSED, TORCH_LIMIT

FEW = 3


class Sign(NamedTuple):
    """A fault or a refusal on DTensors."""

    impl: str | None
    words: str
    known: bool
    beside_plain: bool


def safety(report: Report) -> Iterator[str]:
    """Optimizers of which the same is said share a line. Of many, the details are left out."""
    cells, names = defaultdict(list), defaultdict(list)
    for result in report.results:
        if result.check == "sharded":
            cells[result.optimizer].append(result)
    for name, own in cells.items():
        verdict, details = _verdict(own)
        names[verdict if len(cells) > FEW else f"{verdict}: {details}"].append(name)
    for words, optimizers in names.items():
        yield f"Under FSDP2, {some(optimizers, 12)} {'are' if optimizers[1:] else 'is'} {words}"


def _verdict(results: list[Result]) -> tuple[str, str]:
    signs = [sign for result in results for sign in _signs(result)]
    # FSDP2 makes every parameter a DTensor, unless it is told to leave one out.
    usual = [sign for sign in signs if not sign.beside_plain]
    if worst := [sign for sign in usual if not sign.known] or usual:
        words = dict.fromkeys(f"in {sign.impl}, {sign.words}" for sign in worst)
        if worst[0].known:
            return "safe only where no known fault shows", some(list(words), 3, "; ")
        return "not safe", next(iter(words))
    verdicts = {result.verdict for result in results}
    if "inconclusive" in verdicts or verdicts == {"skipped"}:
        return "not checked", next(result.reason for result in results if result.reason)
    limit = ", if no group also holds a plain tensor" if signs else ""
    return "safe", f"a step on several ranks equals the step in one process{limit}"


def _signs(result: Result) -> Iterator[Sign]:
    def sign(words: str, facts: Options, known: bool = False) -> Sign:
        beside_plain = facts.get("sharded") == "beside a plain tensor"
        return Sign(result.impl, first_sentence(words, 200), known, beside_plain)

    for finding in (each for each in result.findings if each.kind != "convention"):
        yield sign(finding.known or finding.symptom, finding.facts, bool(finding.known))
    for case in (each for each in result.skipped_cases if each.gap in (REFUSED, TORCH_LIMIT)):
        yield sign(f"it raises {case.reason.removeprefix('unsupported: ')}", case.facts)
