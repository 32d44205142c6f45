"""Options may change between steps, and may be tensors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from optim_db import HALF, AsTensor, OptimizerInfo
from optim_db.configs import Level
from optim_db.options import Options
from optim_db.releases import reached

from ...core.cell import Cell
from ...judging.laws import Case, MatchesReference, StaysFinite
from ...scenarios import transforms
from ...subjects.events.set_options import SetOptions, warmed_up, with_lr_change
from ...subjects.host.machine import BUILD
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.registry import check

SHAPES = [(5, 4)]


@check(gate=("float32", "bfloat16"), at_shapes=True, held=True)
def schedule(cell: Cell) -> Iterator[Case]:
    if cell.entry.reference:
        yield from _as_tensors(cell)
    if cell.dtype != "float32" and not cell.full:
        return
    if cell.entry.reference:
        yield from _by_hand(cell)
        yield from _partly_tensors(cell)
    elif builders.can_warm_up(cell) and not builders.tied(cell.entry, "lr"):
        for index, options in enumerate(builders.typical(cell)):
            yield Case(f"lr-zero-{index}", warmed_up(builders.build(cell, options)), StaysFinite())


def _by_hand(cell: Cell) -> Iterator[Case]:
    plainest, richest = builders.plainest(cell), builders.richest(cell)
    changes: dict[str, tuple[Options, Options]] = {}
    up: dict[str, Any] = {}
    down: dict[str, Any] = {}
    for axis in cell.entry.levels:
        down |= _farthest_change(cell.entry, axis[::-1])
        change = _farthest_change(cell.entry, axis)
        # An option that starts at zero gets a case of its own: it may need state that was not made.
        if off := [name for name in change if not plainest[name]]:
            changes[f"{off[0]}-on"] = (plainest, change)
        else:
            up |= change
    changes |= {"up": (plainest, up), "down": (richest, down)}
    for label, (options, new) in changes.items():
        base = builders.build(cell, options, shapes=SHAPES)
        yield Case(
            label,
            transforms.midway(base, SetOptions(new), changed=" and ".join(new)),
            MatchesReference(),
        )


def _farthest_change(entry: OptimizerInfo, axis: list[Level]) -> Level:
    """The change from an axis's first level to the last one that a schedule can reach.

    The options of one axis change together or not at all, since the entry allows no other mix.
    """
    first, *others = axis
    for level in reversed(others):
        change = builders.difference(first, level)
        continuous = all(_continuous(first[name], value) for name, value in change.items())
        if change and continuous and change.keys().isdisjoint(entry.constructor_only):
            return change
    return {}


def _continuous(old: Any, new: Any) -> bool:
    values = [
        item for value in (old, new) for item in (value if isinstance(value, tuple) else [value])
    ]
    return any(isinstance(value, float) for value in values)


def _as_tensors(cell: Cell) -> Iterator[Case]:
    plainest = builders.plainest(cell)
    # In half precision a search is judged only from zero, where its short steps show, and on a
    # problem so large that two steps do not solve it: near the optimum, rounding decides.
    searches = subject_of(cell.entry).evaluates_loss and cell.dtype in HALF
    params = builders.parameters(cell, [(8, 8)] if searches else SHAPES, zeros=searches)
    more = [builders.richest(cell)] if searches else []
    for index, options in enumerate([plainest, *cell.entry.edges, *more]):
        for name, tensor in builders.as_tensors(cell, options).items():
            base = builders.build(cell, {**plainest, **options}, params=params)
            if not builders.tied(cell.entry, "lr"):
                base = with_lr_change(base)
            yield Case(
                f"tensor-{name}-{index}",
                transforms.with_options(base, **{name: tensor}),
                MatchesReference(),
            )
    if reached(BUILD, "2.8"):
        vectors = builders.as_tensors(cell, plainest, length=1)
        base = builders.build(
            cell,
            {**plainest, **vectors},
            shapes=[*SHAPES, ()],
            steps=2,
            tags={"tensors are": "vectors"},
        )
        if vectors and (cell.dtype == "float32" or cell.full):
            yield Case("vectors", base, MatchesReference())
            if grouped := transforms.set_on_its_group(base, vectors, plainest):
                yield Case("vectors-on-a-group", grouped, MatchesReference())


@dataclass(frozen=True, repr=False)
class OneAsTensor(AsTensor):
    """A tuple of numbers, of which only one is given as a tensor."""

    index: int = 0

    @property
    def parts(self) -> tuple[Any, ...]:
        return tuple(AsTensor(x) if i == self.index else x for i, x in enumerate(self.value))


def _partly_tensors(cell: Cell) -> Iterator[Case]:
    """Cases for a group whose tuple mixes numbers and tensors, as `OneCycleLR` leaves betas."""
    plainest = builders.plainest(cell)
    capturable = "capturable" in cell.entry.modes
    for name in builders.as_tensors(cell, plainest, any_impl=capturable):
        if not isinstance(plainest[name], tuple):
            continue
        # An implementation that refuses tensors takes them once it is capturable.
        taken = name in builders.as_tensors(cell, plainest)
        options = plainest if taken else {**plainest, "capturable": True}
        base = builders.build(cell, options, shapes=SHAPES, tags={"tensors are": "beside numbers"})
        for index in range(len(plainest[name])):
            mixed = {name: OneAsTensor(plainest[name], index=index)}
            if grouped := transforms.set_on_its_group(base, mixed, options):
                yield Case(f"mixed-{name}-{index}", grouped, MatchesReference())
