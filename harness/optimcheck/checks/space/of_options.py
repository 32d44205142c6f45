"""The dimensions of the options."""

from collections import defaultdict
from collections.abc import Iterator

from optim_db.options import spelt

from ...core.cell import Cell
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ..shared import builders, variations
from ..shared.variations import Variation
from .dimension import Dimension, Level, Site, dimension


def of_options(cell: Cell) -> Iterator[Dimension]:
    """One for each axis of the entry; and with no reference, for each other option that works."""
    for first, *others in cell.entry.levels:
        yield _setting(" and ".join(first), spelt(first), [Variation(x, True) for x in others])
    found = defaultdict(list)
    for variation, _, _, works in () if cell.entry.reference else variations.tried(cell):
        (name, value), *_ = variation.options.items()
        # A limit of 0 may work on ordinary gradients, and make no sense on others.
        if works and not variation.on_group and name != "lr" and (variation.certain or value != 0):
            found[name].append(variation)
    yield from (_setting(f"other {name}", f"usual {name}", own) for name, own in found.items())


def _setting(name: str, plain: str, values: list[Variation]) -> Dimension:
    def level(value: Variation) -> Level:
        def apply(scenario: Scenario, _: Site) -> Scenario:
            return transforms.with_options(scenario, **value.options)

        return Level(spelt(value.options), apply, guessed=not value.certain)

    return Dimension(name, plain, lambda _: map(level, values))


@dimension("lr as a number", "schedule")
def type_of_lr(cell: Cell) -> Iterator[Level]:
    def as_tensor(scenario: Scenario, _: Site) -> Scenario:
        lr = builders.as_tensors(cell, {"lr": scenario.options["lr"]})
        return transforms.with_options(scenario, **lr)

    if builders.as_tensors(cell, {"lr": builders.plainest(cell).get("lr")}):
        yield Level("lr as a tensor", as_tensor, excludes=["resumed in another implementation"])
