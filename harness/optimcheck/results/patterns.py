"""One optimizer's findings, grouped by the fault that they seem to come from."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from optim_db import COMPLEX, HALF, codes

from ..core.settings import GENERATED, check_order
from . import conditions as learning
from .conditions import Conditions, Features
from .records import CaseRecord, Finding, Result
from .symptoms import ARITHMETIC, family

#: Facts of one parameter, not of its case.
_MEASURED = ("elements", "error")
_OF_SHAPES = ("dimensions", "a 0-dim parameter")
SHORT_RUN = 4
UNBROKEN = "never stopping"


class Sighting(NamedTuple):
    result: Result
    finding: Finding

    @property
    def features(self) -> Features:
        return features_of(self.result, self.finding)


def features_of(result: Result, case: CaseRecord | Finding) -> dict[str, Any]:
    facts = {name: value for name, value in case.facts.items() if name not in _MEASURED}
    # Where two features explain as much, the earlier is taken: tags come last in `facts`.
    return {
        "impl": result.impl,
        "dtype": result.dtype,
        "device": result.device,
        **dict(reversed(facts.items())),
    }


class Shape(NamedTuple):
    """A number of dimensions, and perhaps their sizes."""

    ndim: int
    sizes: list[int] | None = None

    def fits(self, sizes: list[int]) -> bool:
        return len(sizes) == self.ndim and self.sizes in (None, sizes)

    def __str__(self) -> str:
        return f"{self.ndim}-dim parameters" if self.sizes is None else f"shape {self.sizes}"


@dataclass
class Pattern:
    """Findings of one optimizer that one change would mend, as far as a run can tell."""

    family: str
    #: The first are those from which the conditions were learnt.
    sightings: list[Sighting]
    conditions: Conditions
    #: No case that meets the conditions passes.
    clean: bool
    #: Conditions that hold, but that the cases do not tell from others.
    doubtful: dict[str, Conditions]
    #: What was special about the first cases, such as "layout" or "resumed by".
    tags: frozenset[str]
    #: The least size of a parameter that goes wrong, if smaller ones are right.
    least_elements: int | None
    #: Options of which it matters only that they are not 0.
    nonzero: frozenset[str]
    #: What the wrong parameters share, and the sound ones beside them lack.
    shape: Shape | None
    #: The one implementation that it shows in, if `conditions` do not say so.
    impl: str | None

    @property
    def optimizer(self) -> str:
        return self.sightings[0].result.optimizer

    @property
    def late_step(self) -> int | None:
        """The first step that goes wrong, if it takes a run longer than most to get there."""
        first = min(finding.step or 0 for _, finding in self.sightings)
        return first if self.check == "regimes" and first > SHORT_RUN else None

    @property
    def check(self) -> str:
        return self.sightings[0].result.check

    @property
    def departs_alone(self) -> bool:
        """It names how one implementation departs, which other checks see as wrong numbers."""
        return self.sightings[0].finding.code == codes.DEPARTS and bool(self.conditions)

    def explains(self, sighting: Sighting) -> bool:
        """Whether a like symptom in a later check is to be expected from this one."""
        finding = sighting.finding
        features = sighting.features
        # A fault so slight that some of its cases pass does not turn into NaN elsewhere.
        slight = not self.clean and not any(f.code == codes.NOT_FINITE for _, f in self.sightings)
        if slight and finding.code == codes.NOT_FINITE:
            return False
        # A fault in the arithmetic is in both runs alike, so it cannot make a resumed one differ.
        if (
            finding.law == UNBROKEN != self.sightings[0].finding.law
            and finding.code == codes.DIFFERS
        ):
            return False
        # An exception names its fault. A broken law, the reference apart, says little of another.
        alike = self.family != ARITHMETIC and self.check == sighting.result.check
        # A generated case is wide enough to meet most faults again.
        again = sighting.result.check in GENERATED and self.impl in (None, sighting.result.impl)
        telling = finding.kind == "crash" or self.check == "reference" or alike or again
        return (
            bool(telling or self.conditions or self.tags)
            and self.tags <= features.keys()
            and finding.facts.get("elements", float("inf")) >= (self.least_elements or 0)
            and all(
                any(
                    value in values or (name in self.nonzero and value)
                    for value in (features.get(name), *finding.also.get(name, ()))
                )
                for name, values in self.conditions.items()
            )
        )


def patterns_of(results: Sequence[Result], wanted: Callable[[Finding], bool]) -> list[Pattern]:
    """Group the wanted findings in the results of one optimizer."""
    results = sorted(results, key=lambda result: check_order(result.check))
    options = _untagged([list(case.facts) for result in results for case in result.cases])

    groups: dict[tuple[Any, ...], list[Sighting]] = defaultdict(list)
    for result in results:
        for finding in filter(wanted, result.findings):
            kind = family(finding.code, finding.symptom)
            # An option that shrinking could not take away is as sure a condition as a tag.
            needed = set(finding.needs or ()).difference(_OF_SHAPES)
            tags = frozenset(finding.facts.keys() - options - set(_MEASURED) | needed)
            groups[kind, result.check, tags].append(Sighting(result, finding))

    needs: dict[str, set[str]] = defaultdict(set)
    for finding in (f for result in results for f in result.findings if wanted(f) or not f.known):
        needs[family(finding.code, finding.symptom)].update(finding.needs or ())

    patterns: list[Pattern] = []
    for (kind, _, tags), sightings in sorted(groups.items(), key=_plainest_first):
        earlier = [
            p for p in patterns if p.family == kind or (kind == ARITHMETIC and p.departs_alone)
        ]
        unexplained: list[Sighting] = []
        for sighting in sightings:
            pattern = next((p for p in earlier if p.explains(sighting)), None)
            (pattern.sightings if pattern else unexplained).append(sighting)
        if unexplained and unexplained[0].finding.code == codes.DEPARTS:
            patterns.append(_departure(kind, unexplained, results))
        elif unexplained:
            patterns += _learnt(kind, tags, unexplained, results, options - tags, needs[kind])
    for pattern in patterns:  # a later check may have tried the sizes in between
        if "a large tensor" in pattern.tags:
            pattern.least_elements = pattern.least_elements or _least_elements(pattern.sightings)
    return patterns


def _departure(kind: str, sightings: list[Sighting], results: Sequence[Result]) -> Pattern:
    """Its symptom says where it shows. Only the implementations that do not share it are news."""
    impls = list(dict.fromkeys(result.impl for result, _ in sightings))
    tried = {r.impl for r in results if r.check == sightings[0].result.check and r.cases}
    conditions: Conditions = {"impl": impls} if tried.difference(impls) else {}
    return Pattern(
        kind, sightings, conditions, True, {}, frozenset(), None, frozenset(), None, None
    )


def _untagged(cases: list[list[str]]) -> set[str]:
    """Of the names of the cases' facts, those of options and shapes. Tags come after them."""
    last = _OF_SHAPES[-1]
    if all(last in names for names in cases):
        return {name for names in cases for name in names[: names.index(last) + 1]}
    return set.intersection(*map(set, cases))  # an old report does not say where they end


def _plainest_first(group: tuple[tuple[Any, ...], list[Sighting]]) -> tuple[int, bool, bool]:
    """An order in which a crash is learnt from its plainest cases. Wrong numbers go by check."""
    (kind, _, tags), sightings = group
    if kind == ARITHMETIC:
        return 0, False, False
    # An added group is also a late gradient, which is the likelier cause if both crash alike.
    return (
        len(tags),
        "add_param_group" in tags,
        all(result.dtype in COMPLEX for result, _ in sightings),
    )


def _learnt(
    kind: str,
    tags: frozenset[str],
    sightings: list[Sighting],
    results: Sequence[Result],
    options: set[str],
    needed: set[str],
) -> Iterator[Pattern]:
    laws = {(result.check, finding.law) for result, finding in sightings}
    # Half precision hides a small fault, so passing there says little if finer dtypes fail.
    blunt = (
        HALF if kind == ARITHMETIC and any(s.result.dtype not in HALF for s in sightings) else ()
    )
    # With several seeds, a case that fails on one counts as failing.
    failed = {(result.id, finding.label) for result, finding in sightings}
    shape = _shape(sightings)
    passing = [
        features_of(result, case)
        for result in results
        for case in result.cases
        if case.outcome == "right"
        and (result.check, case.law) in laws
        and (result.id, case.label) not in failed
        and (not shape or any(map(shape.fits, case.sound_shapes)))
    ]
    failing = [dict(sighting.features) for sighting in sightings]
    # Shapes change with the config. They explain crashes, but would fit wrong numbers by chance.
    if kind == ARITHMETIC:
        failing = [{k: v for k, v in case.items() if k not in _OF_SHAPES} for case in failing]
    telling = [features for features in passing if features["dtype"] not in blunt]
    whole = [list(range(len(failing)))]
    split = learning.parts(failing, telling, options) if kind == ARITHMETIC else whole
    for part in split:
        own = [sightings[index] for index in part]
        evidence = passing if all(s.result.dtype in HALF for s in own) else telling
        separation = learning.separating(
            [failing[index] for index in part], evidence, options, needed
        )
        nonzero = frozenset(
            name
            for name, values in separation.conditions.items()
            if name in options
            and all(type(value) in (int, float) and value for value in values)
            and all(features.get(name) in (0, *values) for features in evidence)
        )
        least, impls = _least_elements(own), {result.impl for result, _ in own}
        # Some cases run in the first implementation alone, which then says nothing of the others.
        ran = (r.impl for r in results if r.impl and r.cases and r.check != "impl_parity")
        first = next(ran, None)
        unsaid = len(impls) == 1 and first not in impls and "impl" not in separation.conditions
        own_shape = None if least else _shape(own)
        yield Pattern(
            kind, own, *separation, tags, least, nonzero, own_shape, impls.pop() if unsaid else None
        )


def _shape(sightings: list[Sighting]) -> Shape | None:
    wrong = {tuple(finding.shape) for _, finding in sightings if finding.shape is not None}
    if any(finding.shape is None for _, finding in sightings):
        return None
    cases = [c for result, finding in sightings for c in result.cases if c.label == finding.label]
    sound = {tuple(shape) for case in cases for shape in case.sound_shapes}
    ranks = set(map(len, wrong))
    if not sound:
        return None
    if len(ranks) == 1 and ranks.isdisjoint(map(len, sound)) and len(wrong | sound) > 2:
        return Shape(ranks.pop())
    # With one shape on either side, it may be which parameter it is that matters.
    if len(wrong) == 1 and len(sound) > 1 and wrong.isdisjoint(sound):
        return Shape(ranks.pop(), list(wrong.pop()))
    return None


def _least_elements(sightings: list[Sighting]) -> int | None:
    wrong = [finding.facts.get("elements") for _, finding in sightings]
    if None in wrong:
        return None
    least: int = min(filter(None, wrong), default=0)
    sound = [
        size
        for result, finding in sightings
        for case in result.cases
        if case.label == finding.label
        for size in case.sound_sizes
    ]
    # With one size on either side, it may be which parameter it is that matters.
    varied = len(set(sound)) > 1 and len(set(wrong)) > 1
    return least if varied and max(sound) < least else None
