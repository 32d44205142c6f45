"""What each tensor should be after each step, and by how much it may differ."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.caches import per_run
from ..core.formats import format_of
from ..scenarios.scenario import Param, Scenario
from ..scenarios.trace import PARAM, Frames
from .bounded import Bounded, Bounding
from .following import follow
from .jittered import Jittering, value_and_allowance
from .precision import keeps_duplicates, precision_of

# The bound is for the reference's order of operations. Twice that admits other orders.
BOUNDS_ALLOWED = 2


class Expected(NamedTuple):
    """One tensor of a parameter, or of several as one flat array."""

    names: tuple[str, ...]
    key: str
    value: Any
    allowed: Any
    #: False after a branch that was too close to call. Another value is then no fault.
    sure: bool = True


def can_resync(scenario: Scenario) -> bool:
    """Whether each step of the reference can start from the optimizer's own tensors."""
    return has_bound(scenario) and not keeps_duplicates(scenario)


def has_bound(scenario: Scenario) -> bool:
    return scenario.entry.tolerance == "bound"


def bounds(
    scenario: Scenario, resync: Frames | None, shared_errors_only: bool = False
) -> Iterator[list[Expected]]:
    def arithmetic(param: Param) -> Bounding:
        precision = precision_of(scenario, param)
        if shared_errors_only:
            precision = replace(
                precision, storage=precision.storage or precision.compute, shared_errors_only=True
            )
        return Bounding(precision)

    for results in follow(scenario, arithmetic, resync):
        yield [
            _as_stored(scenario, Expected(names, key, x.value, BOUNDS_ALLOWED * x.error))
            if isinstance(x, Bounded)
            else Expected(names, key, x, 0.0)
            for names, key, x in results
        ]


def free_running(scenario: Scenario) -> Iterable[list[Expected]]:
    """Expectations from the scenario alone."""
    return _free_running(scenario) if scenario.is_large or scenario.is_long else _kept(scenario)


@per_run(64)
def _kept(scenario: Scenario) -> list[list[Expected]]:
    return list(_free_running(scenario))


def _free_running(scenario: Scenario) -> Iterator[list[Expected]]:
    return bounds(scenario, None) if has_bound(scenario) else _spreads(scenario)


def _spreads(scenario: Scenario) -> Iterator[list[Expected]]:
    rng, exact_ties = np.random.default_rng(0), bool(scenario.replies)
    made: list[Jittering] = []

    def unit(names: tuple[str, ...]) -> float:
        return format_of(scenario.param(names[0]).dtype).unit

    def arithmetic(param: Param) -> Jittering:
        made.append(Jittering(precision_of(scenario, param), rng, exact_ties))
        return made[-1]

    for results in follow(scenario, arithmetic):
        sure = all(each.sure for each in made)
        yield [
            _as_stored(scenario, Expected(names, key, *value_and_allowance(x, unit(names)), sure))
            for names, key, x in results
        ]


def _as_stored(scenario: Scenario, item: Expected) -> Expected:
    """The expectation, allowing for what the quantiser loses if it is of quantised state."""
    quantised = scenario.entry.quantised
    if not quantised or item.key == PARAM or np.size(item.value) < quantised.from_size:
        return item
    if quantised.resolution is None:
        return item._replace(allowed=np.inf)
    return item._replace(allowed=item.allowed + quantised.resolution * np.abs(item.value).max())
