"""The reference still holds at the ends of the ranges of gradients, options and time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optim_db import HALF
from optim_db.devices import device_type
from optim_db.options import Options

from ...core.cell import Cell
from ...judging.laws import Case, MatchesReference, StaysFinite
from ...scenarios import transforms
from ...scenarios.scenario import Array, Scenario
from ...subjects.events.jump_to import JumpTo, late_in_bfloat16
from ...subjects.subject import subject_of
from ..shared import builders, oracles
from ..shared.registry import check, no_reference

SHAPES = [(6, 3)]


def range_unknown(cell: Cell) -> str | None:
    return no_reference(cell) if cell.dtype in HALF else None


@check(gate=("float32", "float16"), unless=[range_unknown], at_shapes=True, held=True)
def extremes(cell: Cell) -> Iterator[Case]:
    if cell.entry.reference:
        for label, scenario in _scenarios(cell):
            yield Case(label, scenario, MatchesReference())
        return
    for index, scenario in enumerate(builders.ordinary(cell)):
        yield Case(f"config-{index}", scenario, StaysFinite())
    plainest = builders.plainest(cell)
    zero = builders.build(
        cell, plainest, shapes=SHAPES, gradients="zero", tags={"gradients": "zero"}
    )
    yield Case("zero", zero, StaysFinite())
    for index, edge in enumerate(cell.entry.edges):
        options, tags = {**plainest, **edge}, {"edge": _words(edge)}
        at_edge = builders.build(cell, options, shapes=SHAPES, gradients="nonzero", tags=tags)
        yield Case(f"edge-{index}", at_edge, oracles.best_law(cell, at_edge))


def _words(edge: Options) -> str:
    return ", ".join(f"{name}={value}" for name, value in edge.items())


def _scenarios(cell: Cell) -> Iterator[tuple[str, Scenario]]:
    entry, plainest, richest = cell.entry, builders.plainest(cell), builders.richest(cell)

    def build(
        options: Options, gradients: str = "mixed", steps: int | None = None, **tags: object
    ) -> Scenario:
        tags = {name.replace("_", " "): value for name, value in tags.items()} or {
            "gradients": gradients
        }
        return builders.build(
            cell, options, shapes=SHAPES, gradients=gradients, steps=steps, tags=tags
        )

    # Only the default eps is small enough to matter here.
    usual = {name: value for name, value in plainest.items() if name != "eps"}
    for gradients in ("zero", "tiny", "huge"):
        yield gradients, build(usual, gradients, steps=2)
    if cell.dtype in HALF and not cell.full:
        return

    for index, edge in enumerate(entry.edges):
        yield f"edge-{index}", build({**plainest, **edge}, "collapsing", edge=_words(edge))
    if cell.has("weight_decay"):
        yield "decay-1", build({**plainest, "weight_decay": 1.0}, steps=2, edge="weight_decay=1.0")
    yield "default-bfloat16", late_in_bfloat16(builders.build(cell, richest, shapes=SHAPES))
    if entry.step_count and cell.full:
        late = transforms.midway(builders.build(cell, richest, shapes=SHAPES), JumpTo(2**24 - 1))
        yield f"step-{2**24 - 1}", late
    if entry.coupling == "element":
        yield "nan", transforms.map_grads(build(richest, steps=3, gradient="one NaN"), _one_nan)
    if not subject_of(entry).evaluates_loss:  # a line search converges before this many steps
        # Without decay, the moments settle on the gradient, and differences of them cancel.
        for index, options in enumerate(builders.rich(cell)):
            undecayed = {
                name: 0.0 if name == "weight_decay" else value for name, value in options.items()
            }
            yield (
                f"long-{index}",
                _watching_the_end(build(undecayed, "constant", steps=200 if cell.full else 48)),
            )
    if device_type(cell.device).tf32:
        yield (
            "tf32",
            replace(
                builders.build(cell, richest, shapes=[(64, 32)], tags={"TF32": True}), tf32=True
            ),
        )


def _one_nan(step: int, name: str, grad: Array) -> Array:
    if step == 2:
        grad = grad.copy()
        grad[np.unravel_index(5, grad.shape)] = np.nan
    return grad


def _watching_the_end(scenario: Scenario) -> Scenario:
    """The scenario with only its last two steps watched, so that a drift adds up."""
    last = len(scenario.steps)
    return transforms.map_steps(
        scenario, lambda number, step: replace(step, watched=number >= last - 1)
    )
