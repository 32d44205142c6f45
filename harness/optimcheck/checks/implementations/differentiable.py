"""`differentiable=True` equals the ordinary step, and its derivatives are right."""

from collections.abc import Iterator
from typing import Any

import torch

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin
from ...scenarios import transforms
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params
from ..shared.registry import check, no_mode, own_protocol


@check(
    gate=("float64",),
    full=("float64", "complex128"),
    unless=[no_mode("differentiable"), own_protocol],
    per_impl=False,
)
def differentiable(cell: Cell) -> Iterator[Case]:
    law = MatchesTwin(
        "the ordinary step", lambda s: transforms.with_options(s, differentiable=False)
    )
    for index, config in enumerate(builders.typical(cell)):
        options = {**config, "differentiable": True}
        yield Case(f"config-{index}", builders.build(cell, options, shapes=[(5, 4), (3,)]), law)
        # At a gradient of zero, a square root has no derivative.
        for steps in dict.fromkeys(
            (1, 3, cell.entry.steps) if cell.full or cell.entry.steps > 4 else (1, 3)
        ):
            scenario = builders.build(
                cell, options, shapes=[(3,)], gradients="nonzero", tags={"steps derived": steps}
            )
            yield Case(
                f"gradcheck-{steps}-{index}", scenario, Asserts(passes_gradcheck, {"steps": steps})
            )
    plainest, richest = builders.plainest(cell), builders.richest(cell)
    if values := {k: v for k, v in richest.items() if k in cell.entry.differentiable_options}:
        options = {**plainest, **values, "differentiable": True}
        scenario = builders.build(
            cell, options, shapes=[(3,)], gradients="nonzero", tags={"derived by": "options"}
        )
        by_options = Asserts(derives_by_its_options, {"values": values})
        yield Case("options", scenario, by_options)
        if cell.entry.dispatch and cell.entry.dispatch.differentiable_foreach:
            foreach = transforms.with_options(scenario, foreach=True)  # as a GPU has by default
            yield Case("options-foreach", foreach, by_options)
        for name, value in values.items():
            settable = name not in cell.entry.constructor_only and not cell.entry.single_group
            if isinstance(value, tuple) and settable:
                arguments = {"key": subject_of(cell.entry).key(name), "numbers": value}
                yield Case(f"mixed-{name}", scenario, Asserts(derives_by_one_part, arguments))


def derives_by_one_part(
    params: Params, build: Build, closure_for: ClosureFor, key: str, numbers: Any
) -> None:
    """A group may hold a tuple in which one part is learnt, and the others are plain numbers."""
    closure_for(params)()
    start, grad = params[0], params[0].grad

    def train(*parts: Any) -> torch.Tensor:
        optimizer = build([{"params": [p := start.clone()], key: parts}])
        for k in range(2):
            p.grad = grad * (-1.5) ** k  # type: ignore[operator, assignment]
            optimizer.step()
        return p

    for index, number in enumerate(numbers):
        parts = list(numbers)
        parts[index] = torch.tensor(number, dtype=torch.float64, requires_grad=True)
        right = torch.autograd.gradcheck(
            train, tuple(parts), raise_exception=False, check_undefined_grad=False, fast_mode=True
        )
        assert right, "its derivatives by options differ from finite differences"


def derives_by_its_options(
    params: Params, build: Build, closure_for: ClosureFor, values: Any
) -> None:
    closure_for(params)()
    start, grad = params[0], params[0].grad
    numbers = [x for v in values.values() for x in (v if isinstance(v, tuple) else [v])]

    def train(*given: Any) -> torch.Tensor:
        each = iter(given)
        options = {
            name: tuple(next(each) for _ in v) if isinstance(v, tuple) else next(each)
            for name, v in values.items()
        }
        optimizer = build([p := start.clone()], **options)
        for k in range(2):
            p.grad = grad * (-1.5) ** k  # type: ignore[operator, assignment]
            optimizer.step()
        return p

    # By none of the numbers, by each alone, and by all: each may have a branch of its own.
    for derived in [[], *([index] for index in range(len(numbers))), range(len(numbers))]:
        tensors = [
            torch.tensor(number, dtype=torch.float64, requires_grad=index in derived)
            for index, number in enumerate(numbers)
        ]
        same = torch.allclose(train(*tensors), train(*numbers), rtol=1e-6)
        assert same, "[differs] the parameter differs from that with numbers for options"
        right = not derived or torch.autograd.gradcheck(
            train, tensors, raise_exception=False, check_undefined_grad=False, fast_mode=True
        )
        assert right, "its derivatives by options differ from finite differences"


def passes_gradcheck(params: Params, build: Build, closure_for: ClosureFor, steps: int) -> None:
    def train(start: torch.Tensor, grad: torch.Tensor) -> torch.Tensor:
        optimizer = build([p := start.clone()])
        for k in range(steps):
            p.grad = grad * (-1.5) ** k
            optimizer.step()
        return p

    closure_for(params)()
    inputs = [
        t.detach().clone().requires_grad_() for t in (params[0], params[0].grad) if t is not None
    ]
    right = torch.autograd.gradcheck(
        train, inputs, raise_exception=False, check_undefined_grad=False, fast_mode=True
    )
    assert right, "its derivatives differ from finite differences"
