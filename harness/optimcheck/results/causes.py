"""Causes: patterns, joined across the optimizers that share one, and put into words."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from optim_db import codes

from ..core.wording import counted, literal, shortened, some
from .conditions import CELL_FEATURES, Conditions
from .patterns import Pattern, Sighting, patterns_of
from .records import Finding, Result
from .symptoms import ARITHMETIC

#: In multiples of what is allowed. A case that barely fails looks like a false alarm.
PLAINLY_WRONG = 30


def excess(finding: Finding) -> float:
    """The error, in multiples of what is allowed."""
    if not finding.element:
        return math.inf
    last = finding.element["history"][-1]
    got, expected, allowed = (float(last[name]) for name in ("got", "expected", "allowed"))
    return abs(got - expected) / allowed if allowed and math.isfinite(got) else math.inf


@dataclass
class Cause:
    patterns: list[Pattern]

    @property
    def sightings(self) -> list[Sighting]:
        return [sighting for pattern in self.patterns for sighting in pattern.sightings]

    @property
    def optimizers(self) -> list[str]:
        return list(dict.fromkeys(pattern.optimizer for pattern in self.patterns))

    @property
    def checks(self) -> list[str]:
        return list(dict.fromkeys(result.check for result, _ in self.sightings))

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(finding.case for _, finding in self.sightings))

    def example(self, preferred: Collection[str] = ()) -> Sighting:
        """The finding to show: one of the `preferred` cases, or else the first that convinces."""
        sightings = self.sightings
        alike = (s for s in sightings if s.finding.symptom == sightings[0].finding.symptom)
        plain = next((s for s in alike if excess(s.finding) >= PLAINLY_WRONG), sightings[0])
        return next((s for s in (plain, *sightings) if s.finding.case in preferred), plain)

    @property
    def _leading(self) -> list[Pattern]:
        """Each optimizer's first pattern. Its others are the same message, met another way."""
        return [next(p for p in self.patterns if p.optimizer == name) for name in self.optimizers]

    @property
    def where(self) -> str:
        """Such as "SGD, fused, float16 or bfloat16, 16 elements or more"."""
        first, *others = leading = self._leading
        shared: Conditions = {
            name: values
            for name, values in first.conditions.items()
            if all(name in p.conditions and name not in p.doubtful for p in leading)
        }
        for other in others:
            for name, values in shared.items():
                shared[name] = values + [v for v in other.conditions[name] if v not in values]
        words = [some(self.optimizers), *_phrases(shared, first.nonzero)]
        if first.impl and {result.impl for result, _ in self.sightings} <= {first.impl, None}:
            words.insert(1, first.impl)
        if others:
            return ", ".join(dict.fromkeys(words))
        for rivals in first.doubtful.values():
            words.append(f"one of ({some(list(_phrases(rivals)))})")
        if first.shape:
            words.append(str(first.shape))
        if first.least_elements:
            words.append(f"{first.least_elements} elements or more")
        if first.late_step:
            words.append(f"from step {first.late_step}")
        return ", ".join(dict.fromkeys(words))

    @property
    def headline(self) -> str:
        return f"{self.where}: {shortened(self.example().finding.symptom, 140)}"

    @property
    def extent(self) -> str:
        """Such as "46 cases of reference, impl_parity"."""
        partly = "" if any(p.clean for p in self.patterns) else "; other such cases pass"
        return f"{counted(len(self.cases), 'case')} of {some(self.checks)}{partly}"


def _phrases(conditions: Conditions, nonzero: Collection[str] = ()) -> Iterator[str]:
    for name, values in conditions.items():
        if name in CELL_FEATURES:
            yield " or ".join(value or "no switch" for value in values)
        elif name in nonzero and 0 not in values:
            yield f"{name} != 0"
        elif values == [True] and " " in name:
            yield name
        elif all(isinstance(value, str) for value in values):
            yield f"{name} {values[0] if len(values) == 1 else f'({some(values, 3)})'}"
        else:
            yield f"{name}={some(list(map(literal, values)), joint=' or ')}"


def failing(finding: Finding) -> bool:
    return finding.kind != "convention" and not finding.known


def conventional(finding: Finding) -> bool:
    return finding.kind == "convention" and not finding.known


def causes_of(
    results: Iterable[Result], wanted: Callable[[Finding], bool] = failing
) -> list[Cause]:
    by_optimizer = defaultdict(list)
    for result in results:
        by_optimizer[result.optimizer].append(result)
    joined: dict[Hashable, list[Pattern]] = defaultdict(list)
    for own in by_optimizer.values():
        if any(wanted(finding) for result in own for finding in result.findings):
            patterns = patterns_of(own, wanted)
            for pattern in patterns:
                leader = next(p for p in patterns if p.family == pattern.family)
                joined[_likeness(pattern if pattern.family == ARITHMETIC else leader)].append(
                    pattern
                )
    return [Cause(patterns) for patterns in joined.values()]


def _likeness(pattern: Pattern) -> Hashable:
    """Optimizers share a base class and kernels, but each has a formula of its own."""

    def values(names: Iterable[str]) -> Any:
        return [(name, sorted(map(repr, pattern.conditions.get(name, ())))) for name in names]

    if pattern.sightings[0].finding.code == codes.DEPARTS:
        return pattern.optimizer, pattern.family
    if pattern.family != ARITHMETIC:
        return pattern.family, pattern.check, repr(values(["impl"]))
    if pattern.tags & pattern.conditions.keys():
        return pattern.check, repr(values([*CELL_FEATURES, *sorted(pattern.tags)]))
    return pattern.optimizer, pattern.sightings[0].finding.case
