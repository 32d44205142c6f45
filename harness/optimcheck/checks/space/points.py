"""Points of the space: the few that cover every pair of levels, and the scenario at each."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from optim_db.covering import Setting, covering_rows
from optim_db.devices import device_type

from ...core.caches import per_run
from ...core.cell import Cell
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.host.devices import impls_that_run
from . import of_loops, of_options, of_tensors
from .dimension import Dimension, Level, Site

#: In the order in which they are applied, after the options.
DIMENSIONS = (
    of_tensors.neighbours,
    of_tensors.rank,
    of_tensors.size,
    of_tensors.gradients,
    of_options.type_of_lr,
    of_tensors.layout,
    of_tensors.default_dtype,
    of_loops.absences,
    of_loops.source_of_gradients,
    of_loops.scaling,
    of_loops.schedule,
    of_loops.groups,
    of_loops.saving,
    of_loops.resuming,
    of_loops.age,
)


@dataclass(frozen=True)
class Point:
    cell: Cell
    #: Its place in the covering array, which seeds its values.
    number: int
    #: By the name of each dimension that varies, that of its level.
    levels: dict[str, str]
    #: The dimensions that shrinking has put back to their plain level.
    undone: tuple[str, ...] = ()

    def applied(self) -> Iterator[tuple[Dimension, Level]]:
        for dimension, levels in offered(self.cell):
            name = None if dimension.name in self.undone else self.levels.get(dimension.name)
            if name in levels:
                yield dimension, levels[name]

    def simpler(self) -> Iterator["Point"]:
        """The point without each of its levels, the last to be applied first."""
        for dimension, _ in reversed(list(self.applied())):
            yield replace(self, undone=(*self.undone, dimension.name))

    def scenario(self) -> Scenario:
        def site(name: str) -> Site:
            rng = random.Random(f"{self.cell.settings.seed}/{self.number}/{name}")
            return Site(self.cell, self.number, rng)

        scenario = of_tensors.built(site(""), None, of_tensors.SHAPES)
        for dimension, level in self.applied():
            scenario = transforms.with_tags(level.apply(scenario, site(dimension.name)), level.tags)
        return scenario


def shared_points(cell: Cell, dtypes: Sequence[str]) -> list[Point]:
    """Its part of those that cover the pairs of all its optimizer's cells in these dtypes."""
    present = [dtype for dtype in dtypes if dtype in device_type(cell.device).dtypes]
    cells = (
        replace(cell, impl=impl, dtype=dtype)
        for dtype in present
        for impl in impls_that_run(cell.entry, cell.device, dtype)
    )
    points = _covering(tuple(other for other in cells if other.supported))
    return [point for point in points if point.cell == cell]


def own_points(cell: Cell) -> list[Point]:
    """Those that cover every pair within the cell."""
    return _covering((cell,))


@per_run(64)
def offered(cell: Cell) -> list[tuple[Dimension, dict[str, Level]]]:
    return [(each, each.levels(cell)) for each in (*of_options.of_options(cell), *DIMENSIONS)]


@per_run(4)
def _covering(cells: tuple[Cell, ...]) -> list[Point]:
    if not cells:
        return []
    axes: dict[str, dict[str, None]] = {"impl": {}, "dtype": {}}
    # The pairs that some cell has, of those that hold an implementation or a dtype.
    together: set[tuple[str, str]] = set()
    excluded: set[tuple[str, str]] = set()
    for cell in cells:
        impl, dtype = str(cell.impl), cell.dtype
        axes["impl"][impl] = axes["dtype"][dtype] = None
        together.add((impl, dtype))
        for dimension, levels in offered(cell):
            names = dict.fromkeys([dimension.plain, *levels])
            axes.setdefault(dimension.name, {}).update(names)
            together.update((own, name) for own in (impl, dtype) for name in names)
            excluded.update((a, b) for a, level in levels.items() for b in level.excludes)

    varying = {
        name: [*levels]
        for name, levels in axes.items()
        if name in ("impl", "dtype") or len(levels) > 1
    }
    settings: dict[str, Setting] = {
        level: (axis, index)
        for axis, levels in enumerate(varying.values())
        for index, level in enumerate(levels)
    }
    for own in (*axes["impl"], *axes["dtype"]):
        later = (name for name in settings if settings[name][0] > settings[own][0])
        excluded.update((own, name) for name in later if (own, name) not in together)
    conflicts = [(settings[a], settings[b]) for a, b in excluded if a in settings and b in settings]
    salt = f"{cells[0].settings.seed}/{cells[0].entry.name}"
    rows = covering_rows([len(levels) for levels in varying.values()], salt, conflicts=conflicts)

    by_place = {(str(cell.impl), cell.dtype): cell for cell in cells}
    points = []
    for number, row in enumerate(rows):
        chosen = {name: varying[name][index] for name, index in zip(varying, row, strict=True)}
        cell = by_place[chosen["impl"], chosen["dtype"]]
        # An implementation and a dtype may each have a level, and not the two together.
        lacking = (
            dimension.name
            for dimension, levels in offered(cell)
            if chosen.get(dimension.name, dimension.plain) not in (dimension.plain, *levels)
        )
        points.append(Point(cell, number, chosen, tuple(lacking)))
    return points
