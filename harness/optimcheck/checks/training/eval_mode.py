"""Going to `eval()` and back to `train()`, or saving in between, leaves training as it was."""

import copy
from collections.abc import Iterator
from typing import Any

import torch

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check


def no_modes(cell: Cell) -> str | None:
    return None if subject_of(cell.entry).has_modes else "no train() and eval()"


@check(full=("float32",), unless=[no_modes])
def eval_mode(cell: Cell) -> Iterator[Case]:
    for index, options in enumerate(builders.typical(cell)):
        scenario = builders.build(cell, options, shapes=[(5, 4), (3,)], gradients="nonzero")
        for label, resumes in (("evaluated", False), ("saved", True)):
            law = Asserts(trains_on, {"steps": cell.entry.steps, "resumes": resumes})
            yield Case(f"{label}-{index}", scenario, law)


def trains_on(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int, resumes: bool
) -> None:
    def update(evaluates: bool) -> torch.Tensor:
        own = [p.detach().clone().requires_grad_() for p in params]
        optimizer: Any = build(own)
        for _ in range(steps):
            for _ in range(2 * evaluates):  # a second call must do nothing
                optimizer.eval()
            if resumes:
                saved, values = copy.deepcopy((optimizer.state_dict(), [p.detach() for p in own]))
                own = [value.requires_grad_() for value in values]
                optimizer = build(own)
                if evaluates:
                    optimizer.eval()
                optimizer.load_state_dict(saved)
            for _ in range(2 * evaluates):
                optimizer.train()
            step(optimizer, closure_for(own))
        return torch.cat([(p - q).detach().flatten() for p, q in zip(own, params, strict=True)])

    got, expected = update(True), update(False)
    assert expected.isfinite().all(), "[inconclusive] it is not finite without eval() either"
    # The way there and back rounds the parameters, and the state may be in half precision.
    allowed = 0.05 * expected.norm() + 1e-5 * max(p.detach().norm() for p in params)
    assert (got - expected).norm() <= allowed, "eval() and then train() changes the training"
