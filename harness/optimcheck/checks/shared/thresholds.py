"""The sizes, ranks and periods that an optimizer's source names."""

import inspect
from collections import defaultdict
from dataclasses import replace

from ...core.caches import per_run
from ...core.cell import Cell
from ...subjects import footprint
from ...subjects.code import landmarks
from ...subjects.code.signature import keywords
from ...subjects.runner import run
from . import builders, variations

#: A smaller number of elements is on both sides of what every check tries.
FEW_ELEMENTS = 8
#: A size up to this may be of one side of a matrix.
LONGEST_SIDE = 256


def named_by(cell: Cell) -> dict[str, set[int]]:
    """By unit: "dimensions", "elements", "tensors", "steps", or "options" for the rest."""
    return _named_by(_plain(cell))


@per_run(8)
def _named_by(cell: Cell) -> dict[str, set[int]]:
    named: dict[str, set[int]] = defaultdict(set)
    if run(variations.varied(cell, [])).length == 0:  # it cannot be built
        return named
    optimizer = variations.built(cell)
    attributes = {name: inspect.getattr_static(optimizer, name, None) for name in dir(optimizer)}
    options = keywords(cell.entry.optim_cls)
    for value, unit, name in landmarks.thresholds(
        cell.entry, attributes | optimizer.param_groups[0]
    ):
        if unit != "unknown":
            named[unit].add(value)
        elif name not in options:  # `options` makes those small
            named["steps"].add(value)
            named["elements"].add(value)
        else:
            named["options"].add(value)
    named["elements"] = {size for size in named["elements"] if size > FEW_ELEMENTS}
    return named


def long_side(cell: Cell) -> int:
    """A side of a matrix that is longer than any that the source may compare a side with."""
    named = named_by(cell)
    sides = [n for n in (*named["elements"], *named["options"]) if n <= LONGEST_SIDE]
    return FEW_ELEMENTS + (max(sides) if sides and not makes_a_full_matrix(cell) else 0)


def makes_a_full_matrix(cell: Cell) -> bool:
    """Whether it makes a matrix with a row and a column for each element of a parameter."""
    return footprint.squares_its_elements(builders.build(_plain(cell), builders.richest(cell)))


def _plain(cell: Cell) -> Cell:
    """The one cell that answers for all those of an optimizer."""
    return replace(cell, check="", shape=None, impl=cell.entry.impls[0].name, dtype="float32")
