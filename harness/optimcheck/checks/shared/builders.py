"""The scenarios from which the checks start."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from optim_db import AsTensor, OptimizerInfo, configs
from optim_db.configs import Level
from optim_db.options import Options

from ...core.caches import per_run
from ...core.cell import Cell
from ...scenarios import inputs
from ...scenarios.inputs import Shape
from ...scenarios.scenario import LARGE, Param, Scenario
from ...subjects.events.set_options import with_lr_change
from ...subjects.subject import subject_of

# 67 elements fill several SIMD vectors and leave a tail. The others sit on both sides of the
# width of one, and have each number of dimensions. Scenarios take them in turn.
LEADING_SHAPE: Shape = (67,)
OTHER_SHAPES: tuple[tuple[Shape, ...], ...] = (
    ((5, 3), ()),
    ((2, 3, 4), (1,)),
    ((4, 4),),
    ((17, 1),),
    ((3, 7),),
    ((16,),),
)
# A search over many elements starts with a step so short that half precision loses it.
FEW_ELEMENTS: tuple[Shape, ...] = ((2, 3), (3,))


def build(
    cell: Cell,
    options: Options,
    *,
    variant: int = 0,
    shapes: Sequence[Shape] | None = None,
    params: tuple[Param, ...] | None = None,
    steps: int | None = None,
    gradients: str = "mixed",
    sparse: bool = False,
    **details: Any,
) -> Scenario:
    """Some steps with fixed options. Each `variant` has its own shapes and values."""
    entry = cell.entry
    params = params or parameters(cell, shapes, variant=variant)
    sparse = sparse or "dense" not in entry.gradients
    seed = f"{cell.settings.seed}/{variant}"
    count = steps or entry.steps
    if subject_of(entry).evaluates_loss:
        events = (
            inputs.weights(params, seed, gradients, sparse, bool(options.get("maximize"))) * count
        )
    else:
        events = inputs.steps(params, count, seed, gradients, sparse)
    return Scenario(entry, cell.impl, options, params, events, **details)


def parameters(
    cell: Cell,
    shapes: Sequence[Shape] | None = None,
    *,
    variant: int = 0,
    dtypes: Sequence[str] | None = None,
    zeros: bool = False,
) -> tuple[Param, ...]:
    if subject_of(cell.entry).evaluates_loss:
        shapes = shapes or FEW_ELEMENTS
    shapes = shapes or (LEADING_SHAPE, *OTHER_SHAPES[variant % len(OTHER_SHAPES)])
    if cell.shape and 0 < math.prod(shapes[0]) < LARGE:
        shapes = (cell.shape, *shapes[1:])
    return inputs.params(
        tuple(inputs.with_ndim(shape, cell.entry.ndim) for shape in shapes),
        tuple(dtypes or [cell.dtype] * len(shapes)),
        cell.device,
        f"{cell.settings.seed}/{variant}",
        zeros,
    )


def ordinary(cell: Cell) -> list[Scenario]:
    """One scenario per config, with a change of lr. Several checks share these and their traces."""
    return _ordinary(replace(cell, check=""))


@per_run(32)
def _ordinary(cell: Cell) -> list[Scenario]:
    levels = cell.entry.levels
    chosen = (
        configs.all_combinations(levels) if cell.full else configs.all_pairs(levels, cell.dtype)
    )
    return [
        with_lr_change(build(cell, options, variant=index)) for index, options in enumerate(chosen)
    ]


def for_twins(cell: Cell) -> Iterable[tuple[int, Scenario]]:
    """The ordinary scenarios by index; or only the richest, if `reference` judges them all."""
    numbered = list(enumerate(ordinary(cell)))
    return numbered[:2][-1:] if cell.brief else numbered


def typical(cell: Cell) -> list[Options]:
    """The plainest and the richest config; in the full profile, every pair of values."""
    chosen = cell.entry.configs()
    return [*chosen] if cell.full else [*chosen[:2]]


def rich(cell: Cell) -> list[Options]:
    """The config with the most state; in the full profile, every pair of values.

    At an entry's own shapes, the plainest too: a crash with the richest must not hide the rest.
    """
    return typical(cell) if cell.full or cell.shape else typical(cell)[-1:]


def plainest(cell: Cell) -> Options:
    return configs.plainest(cell.entry.levels)


def richest(cell: Cell) -> Options:
    return configs.richest(cell.entry.levels)


def can_warm_up(cell: Cell) -> bool:
    return "lr" in plainest(cell) and "lr" not in cell.entry.constructor_only


def as_tensors(
    cell: Cell, options: Options, any_impl: bool = False, length: int | None = None
) -> Options:
    """Those of the options that the cell's implementation takes as tensors."""
    allowed: Options = cell.entry.tensor_options
    return {
        name: AsTensor(value, length)
        for name, value in options.items()
        if name in allowed and value is not None and (any_impl or cell.impl in allowed[name])
    }


def tied(entry: OptimizerInfo, option: str) -> bool:
    """Whether the option shares an axis with others, and never changes there without them."""
    for axis in entry.levels:
        if option in axis[0] and len(axis[0]) > 1:
            return all(difference(a, b).keys() != {option} for a, b in combinations(axis, 2))
    return False


def difference(old: Level, new: Level) -> Level:
    return {name: value for name, value in new.items() if value != old[name]}
