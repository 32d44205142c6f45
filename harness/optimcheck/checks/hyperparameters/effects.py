"""With no reference, a trace of a regulariser does next to nothing."""

import functools
import re
from collections.abc import Iterator

from ...core.cell import Cell
from ...judging.laws import Case, MatchesTwin
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ..shared import builders, variations
from ..shared.registry import check, has_reference
from ..shared.variations import Variation

#: Numbers that say how strongly something acts. A limit, by contrast, is harshest near 0.
STRENGTH = re.compile("(^|_)(rate|reg|l1|l2|lambda|penalty|strength|dampening)($|_)")
TRACE = 1e-12


@check(full=("float32",), unless=[has_reference])
def effects(cell: Cell) -> Iterator[Case]:
    usual = {**cell.entry.defaults, **builders.richest(cell)}
    for variation, trial, _, works in variations.tried(cell):
        (name, value), *_ = variation.options.items()
        is_off = type(value) is float and usual.get(name) == 0
        if works and not variation.on_group and STRENGTH.search(name) and is_off:
            off = functools.partial(_turned_off, name)
            scenario = variations.varied(cell, [Variation({name: TRACE})], trial.options)
            yield Case(f"trace-{name}", scenario, MatchesTwin(f"{name}=0", off))


def _turned_off(name: str, scenario: Scenario) -> Scenario:
    return transforms.with_options(scenario, **{name: 0.0})
