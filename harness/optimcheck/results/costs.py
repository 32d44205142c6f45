"""Did a step get dearer? The base's counts are the budget of a class that has none."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from optim_db.budget import COUNTS, SLACK

from ..core.wording import counted, literal
from .records import CaseRecord, Cost, Result


class Rise(NamedTuple):
    name: str
    #: What its case has, that the plainest lacks.
    conditions: list[str]
    old: Cost
    new: Cost


def rises(old: Result, new: Result) -> Iterator[Rise]:
    before = {case.label: case for case in old.cases}
    for case in new.cases:
        twin = before.get(case.label)
        if case.cost and twin and twin.cost and _same_inputs(twin, case):
            plain = new.cases[0].facts
            own = [f"{k}={literal(v)}" for k, v in case.facts.items() if plain.get(k) != v]
            for name, count in case.cost.counts.items():
                if count > twin.cost.counts.get(name, count) + SLACK and name in COUNTS:
                    yield Rise(name, own, twin.cost, case.cost)


def _same_inputs(old: CaseRecord, new: CaseRecord) -> bool:
    """A change may add an option, which the base's case then lacks."""
    return all(new.facts.get(name, value) == value for name, value in old.facts.items())


def described(pairs: Iterable[tuple[Result, Result]]) -> Iterator[str]:
    """A line for each implementation and count that rose, told by its plainest case."""
    found = defaultdict(list)
    for old, new in pairs:
        for rise in rises(old, new):
            found[new.optimizer, new.impl, rise.name].append(rise)
    for (optimizer, impl, name), own in found.items():
        _, conditions, before, after = min(own, key=lambda rise: len(rise.conditions))
        where = ", ".join([optimizer, str(impl), *conditions])
        numbers = f"from {before.counts[name]:g} to {after.spelt(name)}"
        line = _culprit(before.lines.get(name, {}), after.lines.get(name, {}))
        at = f", at {line}" if line else ""
        yield f"{where}: {COUNTS[name]} rose {numbers}{at} [{counted(len(own), 'case')} of cost]"


def _culprit(old: dict[str, float], new: dict[str, float]) -> str | None:
    """The line whose share rose most. An edit moves lines, so they are known by their text."""

    def text(line: str) -> str:
        return line.partition(": ")[2]

    gain: dict[str, float] = defaultdict(float)
    for sign, lines in ((1, new), (-1, old)):
        for line, share in lines.items():
            gain[text(line)] += sign * share
    return max(new, key=lambda line: gain[text(line)], default=None)
