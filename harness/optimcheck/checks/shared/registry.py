"""A check: a generator of cases, and the cells in which it runs."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from optim_db import COMPLEX, FLOATING

from ...core.cell import Cell
from ...core.settings import CHECK_NAMES, TOPICS
from ...judging.laws import Case
from ...scenarios import transforms
from ...subjects.subject import subject_of
from .held import held_to

Cases = Callable[[Cell], Iterable[Case]]
#: Gives the reason why a check does not apply to a cell, or `None` if it does.
Obstacle = Callable[[Cell], str | None]


@dataclass(frozen=True)
class Check:
    generator: Cases
    gate: Sequence[str]
    full: Sequence[str]
    unless: Sequence[Obstacle]
    per_impl: bool
    refusals: bool
    at_shapes: bool
    held: bool

    def obstacle(self, cell: Cell) -> str | None:
        """Why it does not apply: neither to the entry, nor to the algorithm that it is held to."""
        own, held = self._obstacle(cell), self._held(cell)
        return None if held and not self._obstacle(held) else own

    def cases(self, cell: Cell) -> Iterator[Case]:
        if not self._obstacle(cell):
            yield from self._cases(cell)
        if (held := self._held(cell)) and not self._obstacle(held):
            yield from held_to(cell.entry.claim, self._cases(held))

    def _obstacle(self, cell: Cell) -> str | None:
        return next(filter(None, (obstacle(cell) for obstacle in self.unless)), None)

    def _held(self, cell: Cell) -> Cell | None:
        claim = cell.entry.claim
        if not (self.held and claim and claim.held) or cell.dtype in COMPLEX:
            return None  # `complex` compares those with real numbers
        # Its edits are those of the first implementation, and the others may be right.
        if claim.departures and claim.held.reference.edits and not cell.is_first_impl:
            return None
        return replace(cell, entry=claim.held)

    def _cases(self, cell: Cell) -> Iterator[Case]:
        yield from self.generator(cell)
        for shape in cell.entry.shapes if self.at_shapes else ():
            for case in self.generator(replace(cell, shape=shape)):
                if any(param.shape == shape for param in case.scenario.params):
                    yield _at(shape, case)


def _at(shape: tuple[int, ...], case: Case) -> Case:
    """The case, named and tagged as one at a shape of its entry's."""
    tag = "quantised state" if case.scenario.quantised else "a shape of its entry"
    return replace(
        case,
        label=f"{case.label}-at-{'x'.join(map(str, shape))}",
        scenario=transforms.with_tags(case.scenario, {tag: True}),
        simpler=lambda: (_at(shape, simpler) for simpler in case.simpler()),
    )


def check(
    *,
    gate: Sequence[str] = ("float32",),
    full: Sequence[str] = FLOATING,
    unless: Sequence[Obstacle] = (),
    per_impl: bool = True,
    refusals: bool = False,
    at_shapes: bool = False,
    held: bool = False,
) -> Callable[[Cases], Check]:
    """Declare a check; the function must be named like its file.

    `gate` and `full` are each profile's dtypes.
    With `refusals`, it also runs in dtypes that the optimizer does not support.
    With `at_shapes`, it runs again at each of the entry's `shapes`.
    With `held`, a probed class also gets the cases of the algorithm that it computes.
    """
    return lambda cases: Check(cases, gate, full, unless, per_impl, refusals, at_shapes, held)


def of_schedulers(*unless: Callable[[Any], str | None]) -> Callable[[Any], Check]:
    """Declare a check of schedulers. Their rates are float64, and no device has a part in them."""

    def off_the_cpu(cell: Cell) -> str | None:
        return None if cell.device == "cpu" else "a schedule is the same on every device"

    dtypes = ("float64",)
    return check(gate=dtypes, full=dtypes, unless=[off_the_cpu, *unless], per_impl=False)


def of_averages(
    *unless: Callable[[Any], str | None], gate: Sequence[str] = ("float32",)
) -> Callable[[Any], Check]:
    """Declare a check of averages."""
    return check(gate=gate, full=gate, unless=unless, per_impl=False)


@cache
def all_checks(kind: str = "optimizer") -> dict[str, Check]:
    topics = TOPICS[kind]
    return {
        name: getattr(importlib.import_module(f"..{topics[name]}.{name}", __package__), name)
        for name in CHECK_NAMES
        if name in topics
    }


def no_reference(cell: Cell) -> str | None:
    return None if cell.entry.reference else "no reference"


def has_reference(cell: Cell) -> str | None:
    return "the `reference` check covers this" if cell.entry.reference else None


def unusual_steps(cell: Cell) -> str | None:
    """The obstacle to laws that make up gradients of their own."""
    return (
        None
        if subject_of(cell.entry).steps_plainly
        else "its step needs a closure, a graph or sparse gradients"
    )


def needs_graph(cell: Cell) -> str | None:
    return (
        "it needs gradients from backward(create_graph=True)"
        if subject_of(cell.entry).differentiates
        else None
    )


def own_protocol(cell: Cell) -> str | None:
    """The obstacle to laws about a bare `step()`."""
    return (
        "a step takes more than one call of `step`" if subject_of(cell.entry).has_protocol else None
    )


def no_option(name: str) -> Obstacle:
    return lambda cell: None if cell.has(name) else f"no {name} option"


def no_mode(name: str) -> Obstacle:
    return lambda cell: None if name in cell.entry.modes else f"no {name} mode"
