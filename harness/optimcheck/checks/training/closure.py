"""`step` calls a closure first, with gradients enabled, and returns its loss; training works."""

from collections.abc import Iterator
from typing import Any

import torch

from optim_db.features import EMPTY_GROUP
from reference_impls.signatures import get_signature

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params
from ..shared.features import has_feature
from ..shared.registry import check, needs_graph, own_protocol


@check(full=("float32", "float64", "complex64"), unless=[own_protocol, needs_graph])
def closure(cell: Cell) -> Iterator[Case]:
    entry, subject = cell.entry, subject_of(cell.entry)
    scenario = builders.build(cell, builders.plainest(cell), shapes=[(3, 2)])
    called = Asserts(calls_its_closure, {"once": not subject.evaluates_loss})
    yield Case("called", scenario, called, habit="closure")
    if has_feature(cell, EMPTY_GROUP):
        yield Case("empty-group", scenario, Asserts(check_empty_group_step), habit="closure")
    if "closure" in entry.conventions and not subject.evaluates_loss:
        yield Case("backward", scenario, Asserts(lets_its_closure_differentiate))
    arguments = {
        "steps": entry.steps if entry.reference else max(2 * entry.steps, 12),
        "sparse": "dense" not in entry.gradients,
        "by_closure": subject.evaluates_loss or "closure" not in entry.conventions,
        "alone": "closure" not in entry.conventions,
    }
    if cell.dtype in entry.random or subject.wraps_another:
        return  # noise, or a scale that it is still learning, may undo a few steps
    wide = builders.build(cell, builders.plainest(cell), shapes=[(12, 16)])
    yield Case("convex", wide, Asserts(improves_a_convex_problem, arguments))


def check_empty_group_step(params: Params, build: Build, closure_for: ClosureFor) -> None:
    closure_for(params)()
    loss = build(params).step(lambda: 1.5)
    assert loss == 1.5, "[inconclusive] a step with parameters does not return the loss either"
    loss = build([{"params": []}]).step(lambda: 1.5)
    assert loss == 1.5, f"[empty_group_loss] a step with no parameters drops the loss: {loss}"


def calls_its_closure(params: Params, build: Build, closure_for: ClosureFor, once: bool) -> None:
    optimizer, losses, grad_modes = build(params), [], []

    def closure() -> Any:
        grad_modes.append(torch.is_grad_enabled())
        loss = closure_for(params)()
        losses.append((torch.tensor(1.5) if loss is None else loss).requires_grad_() * 1)
        return losses[-1]

    with torch.no_grad():
        returned = optimizer.step(closure)
        assert not torch.is_grad_enabled(), "left gradients enabled"
    assert losses, "did not call the closure"
    assert all(grad_modes), "called the closure with gradients disabled"
    assert returned is not None and returned == losses[0], "did not return the closure's first loss"
    kept = [item for p in params for item in optimizer.state.get(p, {}).values()]
    assert not any(getattr(item, "grad_fn", None) for item in kept), "keeps a loss's graph as state"
    assert not once or len(losses) == 1, f"called the closure more than once: {len(losses)} times"
    assert not once or optimizer.step() is None, "returned a loss without a closure"
    assert torch.is_grad_enabled(), "left gradients disabled"


def lets_its_closure_differentiate(params: Params, build: Build, closure_for: ClosureFor) -> None:
    """What holds of any optimizer that calls a closure at all."""
    optimizer, grad_modes = build(params), []

    def closure() -> Any:
        grad_modes.append(torch.is_grad_enabled())
        loss = closure_for(params)()
        return torch.tensor(1.5) if loss is None else loss

    closure_for(params)()
    if get_signature(optimizer.step).parameters:
        optimizer.step(closure)
    assert any(grad_modes) or not grad_modes, "called the closure with gradients disabled"


def improves_a_convex_problem(
    params: Params, build: Build, steps: int, sparse: bool, by_closure: bool, alone: bool
) -> None:
    (p,), optimizer = params, build(params)
    target = 4 * torch.arange(p.numel(), device=p.device).cos().view(p.shape)

    @torch.enable_grad()
    def closure() -> Any:
        loss = (p - target).abs().square().sum() / 8
        (grad,) = torch.autograd.grad(loss, p)
        p.grad = grad.to_sparse() if sparse else grad
        return loss.detach()

    losses = []
    for _ in range(steps + 1):
        losses.append(closure())
        if alone:
            p.grad = None  # an optimizer that calls the closure last then never moves
        optimizer.step(*([closure] if by_closure else []))
    # An optimizer that sets its own step size may overshoot later.
    assert min(losses) < losses[0], "[no_progress] a convex problem did not get better"
