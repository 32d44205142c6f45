"""An optimizer built with no options behaves as its defaults say, and options have an effect."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from optim_db.options import Options

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, Crashed, MatchesTwin
from ...scenarios.inputs import Shape
from ..shared import builders
from ..shared.assertions import Build, Params, has_an_effect
from ..shared.registry import check

# Some options wait ten steps or so for their statistics to settle.
STEPS_TO_TAKE_EFFECT = 20


@check(gate=("float32",), full=("float32", "float64"), per_impl=False)
def defaults(cell: Cell) -> Iterator[Case]:
    declared = dict(cell.entry.defaults)
    scenario = builders.build(cell, {})
    if crash := cell.entry.probing_crash:
        yield Case("probing", scenario, Crashed(crash))
    spelt_out = MatchesTwin(
        "its declared defaults, spelt out", lambda s: replace(s, options=declared), exact=True
    )
    yield Case("no-options", scenario, spelt_out, refusable=False)
    # Some defaults, such as a step count of a million, have no effect in a short run.
    yield Case("stored", scenario, Asserts(stores_its_defaults, {"declared": declared}))

    for change in cell.entry.effective:
        yield (whole := _effect(cell, f"effect-{'-'.join(change)}", change))
        betas = builders.richest(cell).get("betas", ())
        if [*change] == ["betas"] and not (
            cell.entry.reference or whole.law.judge(whole.scenario).faults
        ):
            for i in range(len(betas)):
                one = {"betas": (*betas[:i], change["betas"][i], *betas[i + 1 :])}
                if one["betas"] != betas:
                    yield _effect(cell, f"effect-betas-{i}", one, what=f"betas[{i}]")


def _effect(cell: Cell, label: str, change: Options, **words: str) -> Case:
    """A case in which this change of options must change the result."""
    # Two forms of a rule may agree to first order, which float32 cannot tell from equal.
    shapes: list[Shape] = [(5, 4), (6,), (2, 3, 2, 2)]
    rich = builders.build(cell.in_float64, builders.richest(cell), shapes=shapes)
    steps = max(3 * cell.entry.steps, STEPS_TO_TAKE_EFFECT)
    return Case(
        label, rich, Asserts(has_an_effect, {"steps": steps, "change": {**change}, **words})
    )


def stores_its_defaults(params: Params, build: Build, declared: dict[str, Any]) -> None:
    implicit, explicit = build(params).param_groups[0], build(params, **declared).param_groups[0]
    for name in declared.keys() & implicit.keys():
        # A default of None may stand for an object, such as a schedule, that is made anew.
        if declared[name] is None and implicit[name] != build(params).param_groups[0][name]:
            continue
        assert implicit[name] == explicit[name], (
            f"the default of {name} is not the declared one: {implicit[name]!r}"
        )
