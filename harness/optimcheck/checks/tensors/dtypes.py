"""An optimizer that trains in float32 neither stands still nor is all NaN in another dtype."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch

from optim_db import HALF

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin
from ...subjects.runner import run
from ..shared import builders, thresholds
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check, has_reference, needs_graph

OTHERS = (*HALF, "float64")
MOST_ELEMENTS = 2**12


def no_float32(cell: Cell) -> str | None:
    return None if "float32" in cell.entry.dtypes else "no float32 to compare with"


@check(gate=OTHERS, full=OTHERS, unless=[has_reference, needs_graph, no_float32])
def dtypes(cell: Cell) -> Iterator[Case]:
    scenario = builders.build(cell, builders.plainest(cell), shapes=[(6, 5)], gradients="nonzero")
    arguments = {"steps": cell.entry.steps, "richest": dict(builders.richest(cell))}
    yield Case("trains", scenario, Asserts(trains_as_in_float32, arguments))
    if cell.dtype != "float16":
        # Compressed state has tables of its own, and may start at a size.
        sizes = [n for n in thresholds.named_by(cell)["elements"] if n <= MOST_ELEMENTS]
        side = 1 << math.isqrt(max(sizes, default=16) - 1).bit_length()
        usual = builders.build(cell, builders.plainest(cell), shapes=[(side, side)])
        if not run(usual).crash:
            law = MatchesTwin("float32 as the default", lambda _: usual)
            yield Case("as-default", replace(usual, default_dtype=cell.dtype), law)


def trains_as_in_float32(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int, richest: Any
) -> None:
    def history(dtype: torch.dtype, options: Any) -> torch.Tensor:
        given, p = params[0], params[0].detach().to(dtype, copy=True).requires_grad_()
        optimizer, values = build([p], **options), [p.detach().clone()]

        def closure() -> Any:
            given.detach().copy_(p.detach())
            loss = closure_for([given])()
            p.grad = given.grad.detach().to(dtype)  # type: ignore[union-attr]
            return loss

        for _ in range(steps):
            step(optimizer, closure)
            values.append(p.detach().clone())
        given.detach().copy_(values[0])
        return torch.stack(values)

    dtype = params[0].dtype
    own, wide = history(dtype, {}), history(torch.float32, {})
    # An ulp is at most eps times a number's size. A step of eight cannot be lost to rounding.
    ulps = torch.finfo(dtype).eps * wide[:-1].abs().clamp(min=torch.finfo(dtype).tiny)
    moves = (wide.diff(dim=0).abs() > 8 * ulps).any()
    assert (own != own[0]).any() or not moves, "[never_updated] the parameter is never updated"
    ruined = own[-1].isnan().all() and wide.isfinite().all()
    assert not (ruined and history(dtype, richest)[-1].isnan().all()), (
        "[all_nan] every element is NaN, whatever the options"
    )
