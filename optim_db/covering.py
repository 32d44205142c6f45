"""Covering arrays: few rows, among which every pair of values occurs."""

import itertools
import random
from collections.abc import Iterable, Sequence

#: An axis, and the position of one of its values.
type Setting = tuple[int, int]
type Row = tuple[int, ...]

#: For each row, the best of so many is taken.
CANDIDATES = 3


def covering_rows(
    sizes: Sequence[int],
    salt: str,
    first: Iterable[Row] = (),
    conflicts: Iterable[tuple[Setting, Setting]] = (),
) -> list[Row]:
    """Rows that begin with `first`, and hold every pair that is no conflict, and none that is.

    An axis keeps its first value unless another covers more. Another `salt` gives other rows.
    """
    rng = random.Random(salt)
    axes = [[(axis, index) for index in range(size)] for axis, size in enumerate(sizes)]
    settings = list(itertools.chain(*axes))
    barred: dict[Setting, set[Setting]] = {setting: set() for setting in settings}
    for a, b in conflicts:
        barred[a].add(b)
        barred[b].add(a)
    # Each setting also wants itself, or a lone axis would get no rows.
    wanted = {a: {a} | {b for b in settings if a[0] != b[0]} - barred[a] for a in settings}
    rows: list[Row] = []

    def add(row: set[Setting]) -> None:
        rows.append(tuple(index for _, index in sorted(row)))
        for setting in row:
            wanted[setting] -= row

    def completed(row: set[Setting]) -> set[Setting] | None:
        for axis in rng.sample(axes, len(axes)):
            if row.isdisjoint(axis):
                if not (allowed := [s for s in axis if barred[s].isdisjoint(row)]):
                    return None
                row.add(
                    max(
                        allowed, key=lambda s: (len(wanted[s] & row), len(wanted[s]) * rng.random())
                    )
                )
        return row

    for given in dict.fromkeys(first):
        add(set(enumerate(given)))
    while any(wanted.values()):
        a = max(settings, key=lambda setting: len(wanted[setting]))
        b = rng.choice(sorted(wanted[a]))
        if candidates := list(filter(None, (completed({a, b}) for _ in range(CANDIDATES)))):
            add(max(candidates, key=lambda row: sum(len(wanted[s] & row) for s in row)))
        else:  # no value of some third axis goes with both
            wanted[a].discard(b)
            wanted[b].discard(a)
    return rows
