"""A dimension: one thing that can vary in a scenario, and the levels that it can take."""

import random
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from optim_db.algorithms.formula import Formula
from optim_db.options import Options
from reference_impls.signatures import get_signature

from ...core.cell import Cell
from ...scenarios.scenario import Scenario
from ...subjects.host.machine import BUILD


class Site(NamedTuple):
    """Where a level is applied."""

    cell: Cell
    #: Of the point, as `builders.build` takes it.
    variant: int
    #: This dimension's own, so that undoing another changes none of its choices.
    rng: random.Random


Apply = Callable[[Scenario, Site], Scenario]


@dataclass(frozen=True)
class Level:
    #: No other level of the space has it.
    name: str
    apply: Apply
    #: What a report should say of it, beyond the facts that its scenario gives.
    tags: Options = field(default_factory=dict)
    #: The levels beside which it would be invalid, or would change nothing.
    excludes: Collection[str] = ()
    #: Nothing says that it is valid, and beside other options it may make no sense.
    guessed: bool = False


class Dimension(NamedTuple):
    name: str
    #: The name of the level that changes nothing.
    plain: str
    #: Gives the other levels that a cell's optimizer can be put to.
    offers: Callable[[Cell], Iterable[Level]]
    #: The checks that show it plainly.
    checks: Sequence[str] = ()

    def levels(self, cell: Cell) -> dict[str, Level]:
        """None, if the entry skips or marks one of its checks."""
        selectors = (*cell.entry.skips, *(d for d in cell.entry.decorators if d.is_mark))
        cells = (replace(cell, check=check) for check in self.checks)
        if selectors and any(where.selects(c, BUILD) for c in cells for where in selectors):
            return {}
        return {level.name: level for level in self.offers(cell)}


def dimension(plain: str, *checks: str) -> Callable[[Callable[[Cell], Iterable[Level]]], Dimension]:
    """Declare a dimension, by a function that yields its levels."""
    return lambda offers: Dimension(offers.__name__.replace("_", " "), plain, offers, checks)


def has_own_reference(cell: Cell) -> bool:
    """Whether its entry says what is right even where a paper is silent, as at a gradient of 0."""
    return bool(cell.entry.reference) and not isinstance(cell.entry.reference, Formula)


def reference_takes(cell: Cell, keyword: str) -> bool:
    reference = cell.entry.reference
    return reference is not None and keyword in get_signature(reference).parameters


def takes_any_strides(cell: Cell) -> bool:
    return cell.device == "cpu" or not cell.implementation.stride_refusal
