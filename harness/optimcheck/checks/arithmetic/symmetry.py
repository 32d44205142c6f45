"""With no reference, a problem that is mirrored, transposed or reordered has that result."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin, Skipped
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...scenarios.trace import PARAM
from ...subjects.runner import run
from ..shared import builders, thresholds
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check, has_reference, unusual_steps

CHAOTIC = "the least change of a gradient changes its update"


def draws(cell: Cell) -> str | None:
    return "it draws random numbers" if cell.dtype in cell.entry.random else None


@check(full=("float32",), unless=[has_reference, unusual_steps, draws])
def symmetry(cell: Cell) -> Iterator[Case]:
    def law(how: str) -> Asserts:
        return Asserts(commutes, {"how": how, "steps": cell.entry.steps})

    def unless_chaotic(label: str, scenario: Scenario, how: str) -> Case:
        chaotic = any(fault.code == "nudged" for fault in law("nudged").judge(scenario).faults)
        return Case(label, scenario, Skipped(CHAOTIC) if chaotic else law(how))

    def matrix(options: Any, *shape: int) -> Scenario:
        return builders.build(cell, options, shapes=[shape], gradients="nonzero")

    for index, options in enumerate(builders.typical(cell)):
        yield unless_chaotic(f"negated-{index}", matrix(options, 6, 6), "negated")

    plainest, side = builders.plainest(cell), thresholds.long_side(cell)
    oblong = matrix(plainest, side + side // 2, side)
    claim = cell.entry.claim
    if claim and claim.binding and not claim.departures:
        yield Case(
            "transposed", oblong, Skipped(f"the reference of {claim.algorithm} already judges this")
        )
    elif law("transposed").judge(matrix(plainest, side, side)).faults:
        yield Case("transposed", oblong, Skipped("it treats rows and columns differently"))
    else:
        yield unless_chaotic("transposed", oblong, "transposed")

    if cell.entry.couples_parameters:  # `independence` judges the others
        trio = builders.build(cell, builders.richest(cell), shapes=[(5, 4), (3, 6), (5, 4)])
        reverse = MatchesTwin("the parameters in reverse order", transforms.in_reverse_order)
        by_place = Skipped("a parameter's place in its group changes its step")
        yield Case("reversed", trio, reverse if _copies_agree(trio) else by_place)


def commutes(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int, how: str
) -> None:
    (start,) = params
    # Rows and columns of unequal size, so that statistics of the wrong axis show.
    rows, columns = (torch.logspace(-1, 0, n, device=start.device) for n in start.shape)
    closure_for(params)()
    grads = [start.grad.flatten().roll(7 * k).view_as(start) for k in range(steps)]  # type: ignore[union-attr]
    grads = [(grad + grads[0]) * rows[:, None] * columns for grad in grads]

    def update(change: Any, nudge: float = 0) -> torch.Tensor:
        p = change(start.detach()).clone(memory_format=torch.contiguous_format).requires_grad_()
        optimizer = build([p])
        for grad in grads:
            nudged = change(grad * (1 + nudge * grad.flip(0, 1).sign())).contiguous()
            step(optimizer, functools.partial(setattr, p, "grad", nudged))
        moved = change(p.detach()).double() - start.detach().double()
        assert moved.isfinite().all(), "[not_finite] the parameter is not finite"
        assert moved.any(), "[inconclusive] the parameter never moves"
        assert how != "negated" or p.min() < 0, "[inconclusive] it keeps parameters from below 0"
        # Some rules scale a step by the ratio of the sides, so only directions are compared.
        return moved / moved.norm()  # type: ignore[no-any-return]

    changes = {"negated": (torch.neg, 0), "transposed": (torch.t, 0), "nudged": (torch.clone, 1e-5)}
    distance = (update(*changes[how]) - update(torch.clone)).norm()
    assert distance <= (0.02 if how == "nudged" else 0.1), (
        f"[{how}] a {how} problem does not get the {how} update: they are {distance:.0%} apart"
    )


def _copies_agree(scenario: Scenario) -> bool:
    """Whether the first parameter, and a copy of it in the last place, step alike."""
    first, *between, last = scenario.params
    copied = transforms.map_steps(
        replace(scenario, params=(first, *between, replace(last, value=first.value))),
        lambda _, step: replace(step, grads={**step.grads, last.name: step.grads[first.name]}),
    )
    end = run(copied).last
    return not end or np.allclose(end[first.name][PARAM], end[last.name][PARAM], 1e-6, 0, True)
