"""From an entry's axes to the configs that are run."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from .covering import covering_rows
from .names import BadInput

type Axes = Mapping[Any, Sequence[Any]]
type Level = dict[str, Any]
type Levels = list[list[Level]]

#: The most pairs of values, or combinations, that an entry's axes may have.
LIMIT = 10_000


def levels_of(axes: Axes) -> Levels:
    """Each axis as a list of keyword arguments."""
    return [_levels(key, values) for key, values in axes.items()]


def _levels(key: str | tuple[str, ...], values: Sequence[Any]) -> list[Level]:
    if not isinstance(values, list) or not values:
        raise BadInput(f"{key!r} needs a list of the values to try, not {values!r}")
    if isinstance(key, str):
        return [{key: value} for value in values]
    if any(not isinstance(row, tuple) or len(row) != len(key) for row in values):
        raise BadInput(f"each value of {key!r} must be a tuple of {len(key)}")
    return [dict(zip(key, row, strict=True)) for row in values]


def restricted(axes: Axes, options: Collection[str]) -> Axes:
    """The axes without any option but those given."""
    result = {}
    for axis in levels_of(axes):
        if names := tuple(name for name in axis[0] if name in options):
            levels = _distinct({name: level[name] for name in names} for level in axis)
            result[names] = [tuple(level.values()) for level in levels]
    return result


def plainest(levels: Levels) -> Level:
    return _merged(axis[0] for axis in levels)


def richest(levels: Levels) -> Level:
    return _merged(axis[-1] for axis in levels)


def one_at_a_time(levels: Levels) -> list[Level]:
    """The plainest config, then it with each other value of each axis."""
    base = plainest(levels)
    return [base, *({**base, **level} for axis in levels for level in axis[1:])]


def require_few_pairs(levels: Levels) -> None:
    """Refuse axes that are too large for `all_pairs`. A lone axis counts by its values."""
    values = sum(map(len, levels))
    pairs = sum(len(axis) * (values - len(axis)) for axis in levels) // 2
    count, what = (pairs, "pairs of values") if len(levels) > 1 else (values, "values")
    if count > LIMIT:
        raise BadInput(f"they have {count:,} {what}, and the limit is {LIMIT:,}; list fewer values")


def require_few_combinations(levels: Levels) -> None:
    """Refuse axes that are too large for `all_combinations`."""
    if (count := math.prod(map(len, levels))) > LIMIT:
        raise BadInput(
            f"they have {count:,} combinations, and the full profile's limit is {LIMIT:,}; "
            "list fewer values, vary some options together, or use the gate profile"
        )


def all_pairs(levels: Levels, salt: str = "") -> list[Level]:
    """Configs that cover every pair of values, led by the plainest and the richest.

    Another `salt` gives another such set, and so other triples.
    """
    require_few_pairs(levels)
    rows = _rows(tuple(map(len, levels)), salt)
    return [_merged(axis[index] for axis, index in zip(levels, row, strict=True)) for row in rows]


def all_combinations(levels: Levels) -> list[Level]:
    require_few_combinations(levels)
    crossed = map(_merged, itertools.product(*levels))
    return _distinct([plainest(levels), richest(levels), *crossed])


@cache
def _rows(sizes: tuple[int, ...], salt: str) -> list[tuple[int, ...]]:
    """The fewest of several tries, since every check runs them."""
    ends = [(0,) * len(sizes), tuple(size - 1 for size in sizes)]
    tries = range(8 if sum(sizes) < 32 else 1)
    return min((covering_rows(sizes, f"{salt}/{n}", first=ends) for n in tries), key=len)


def _merged(levels: Iterable[Level]) -> Level:
    return {name: value for level in levels for name, value in level.items()}


def _distinct(levels: Iterable[Level]) -> list[Level]:
    return list({repr(level): level for level in levels}.values())
