"""Under `swap_in_optimizer_params_and_state`, a step reads and writes only swapped-in values."""

import contextlib
import copy
from collections.abc import Iterator

import torch

from optim_db.features import STATE_SWAP

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.features import get_feature_skip_reason
from ..shared.registry import check


def get_skip_reason(cell: Cell) -> str | None:
    return get_feature_skip_reason(cell, STATE_SWAP)


@check(full=("float32", "bfloat16"), unless=[get_skip_reason])
def state_swap(cell: Cell) -> Iterator[Case]:
    scenario = builders.build(cell, builders.richest(cell), shapes=[(3, 4), (3,)])
    yield Case("swapped-step", scenario, Asserts(check_swapped_step))
    for label, raises in {"normal-exit": False, "exception": True}.items():
        yield Case(label, scenario, Asserts(check_restored_after_swap, {"raises": raises}))


def check_swapped_step(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith
) -> None:
    """The swapped-in parameters, step count, moments and lr all differ from the optimizer's."""
    step(optimizer := build(params), closure_for(params))
    assert optimizer.state, "[inconclusive] torch swaps only an optimizer that has state"
    expected = [(p.detach() * 2).requires_grad_() for p in params]
    source = build(expected)
    for group in (group for group in source.param_groups if group.get("lr")):
        group["lr"] /= 2
    for _ in range(2):
        step(source, closure_for(expected))
    actual = [p.detach().clone().requires_grad_() for p in expected]
    named, state_dict = {str(i): p for i, p in enumerate(actual)}, source.state_dict()
    with torch.optim.swap_in_optimizer_params_and_state(
        optimizer, named, copy.deepcopy(state_dict)
    ):
        step(optimizer, closure_for(actual))
    step(source, closure_for(expected))
    assert all(map(torch.equal, actual, expected)), (
        "[swapped_step_mismatch] a step on swapped-in state differs from a step of its source"
    )


def check_restored_after_swap(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, raises: bool
) -> None:
    """The step after the context equals that of an optimizer that was never swapped."""
    expected = [p.detach().clone().requires_grad_() for p in params]
    step(optimizer := build(params), closure_for(params))
    step(control := build(expected), closure_for(expected))
    assert optimizer.state, "[inconclusive] torch swaps only an optimizer that has state"
    named = {str(i): (p.detach() * 2).requires_grad_() for i, p in enumerate(params)}
    state_dict = copy.deepcopy(optimizer.state_dict())
    for group in (group for group in state_dict["param_groups"] if group.get("lr")):
        group["lr"] /= 2
    swap = torch.optim.swap_in_optimizer_params_and_state(optimizer, named, state_dict)
    with contextlib.suppress(InterruptedError), swap:
        step(optimizer, closure_for(list(named.values())))
        if raises:
            raise InterruptedError
    step(optimizer, closure_for(params))
    step(control, closure_for(expected))
    assert all(map(torch.equal, params, expected)), (
        "[swap_not_restored] a step on swapped-in state changes the optimizer's own training"
    )
