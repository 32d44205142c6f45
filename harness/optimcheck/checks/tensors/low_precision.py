"""Quantised state is reached, and starts exactly; compensated rounding keeps small updates."""

import math
from collections.abc import Iterator
from dataclasses import replace

from optim_db import HALF, Quantised
from optim_db.options import Options

from ...core.cell import Cell
from ...judging.laws import Advises, Asserts, Case, Law, MatchesTwin, Unknown
from ...scenarios import transforms
from ...scenarios.inputs import Shape
from ...scenarios.scenario import Scenario
from ...subjects.data.compression import holds_codes
from ..shared import builders, rounding, variations
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check, unusual_steps

NOTHING_LOSSY = "no quantised state or compensated rounding to check in this dtype"
NO_TWIN = "it has no unquantised twin; an entry can name options for one, as Quantised(off=...)"


def nothing_lossy(cell: Cell) -> str | None:
    rounds = cell.dtype in HALF and cell.entry.keeps_small_updates
    quantises = cell.dtype not in HALF and cell.entry.quantised
    return None if quantises or rounds or _advises(cell) else NOTHING_LOSSY


def _advises(cell: Cell) -> bool:
    return cell.dtype == "bfloat16" and cell.is_first_impl and "float32" in cell.entry.dtypes


@check(gate=("float32", "bfloat16"), unless=[nothing_lossy, unusual_steps])
def low_precision(cell: Cell) -> Iterator[Case]:
    # In half precision, plain state is rounded before the step uses it, and quantised state after.
    if (quantised := cell.entry.quantised) and cell.dtype not in HALF:
        yield from _quantised(cell, quantised)
    if cell.dtype in HALF:
        for index, options in enumerate(cell.entry.keeps_small_updates):
            yield rounding.through_the_gradient(cell, f"small-updates-{index}", options)
            if cell.has("weight_decay"):
                yield rounding.through_the_decay(cell, f"small-decay-{index}", options)
    if _advises(cell):
        fading = rounding.fading(builders.build(cell, {}, **rounding.FADING))
        yield Case("stalls", fading, Advises(_stalls, NOTHING_LOSSY))


def _quantised(cell: Cell, quantised: Quantised) -> Iterator[Case]:
    shapes = [shape for shape in cell.entry.shapes if cell.entry.quantises(math.prod(shape))]
    for shape in shapes:
        scenario = _first_step(cell, builders.plainest(cell), [shape])
        law = Asserts(quantises_its_state)
        yield Case(f"reached-{_label(shape)}", scenario, law, refusable=False)

    # One more column leaves a last block that is not full.
    ragged = (*shapes[0][:-1], shapes[0][-1] + 1)
    edges = [(1, size) for size in (quantised.from_size - 1, quantised.from_size) if size]
    for index, options in enumerate(builders.typical(cell)):
        for shape in (*edges, *shapes, ragged):
            label = f"first-step-{_label(shape)}-{index}"
            yield Case(label, *_beside_its_twin(cell, quantised, options, shape))


def _beside_its_twin(
    cell: Cell, quantised: Quantised, options: Options, shape: Shape
) -> tuple[Scenario, Law]:
    """From zero state nothing has been lost yet, so the first step must be the exact one."""
    whole = _first_step(cell, options, [shape])
    if off := quantised.off:
        return whole, MatchesTwin(
            "the unquantised step", lambda s: transforms.with_options(s, **off)
        )
    piece = quantised.from_size // 2
    if cell.entry.coupling != "element" or cell.entry.ndim or math.prod(shape) > 16 * piece:
        return whole, Unknown(NO_TWIN)
    count, rest = divmod(math.prod(shape), piece)
    pieces = _first_step(cell, options, [(size,) for size in [*[piece] * count, rest] if size])
    return pieces, MatchesTwin("the same values in one large tensor", transforms.concatenated)


def _first_step(cell: Cell, options: Options, shapes: list[Shape]) -> Scenario:
    # Such a twin's state is not its own, so only parameters are compared.
    cell = replace(cell, entry=variations.without_reference(cell.entry))
    scenario = builders.build(cell, options, shapes=shapes, steps=1)
    quantises = cell.entry.quantises(scenario.size)
    return transforms.with_tags(scenario, {"quantised state": True} if quantises else {})


def _label(shape: Shape) -> str:
    return "x".join(map(str, shape))


def quantises_its_state(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith
) -> None:
    step(optimizer := build(params), closure_for(params))
    assert any(map(holds_codes, optimizer.state[params[0]].values())), (
        "no state is quantised at a size where its entry says that it is"
    )


def _stalls(scenario: Scenario) -> list[str]:
    return [
        f"in bfloat16, with the default options, state {key!r} never decays: "
        "each step's decay is too small to round"
        for key in rounding.stalled_state(scenario)
    ]
