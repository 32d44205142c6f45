"""A step changes its parameters and state, tells autograd so, and touches nothing else."""

from collections.abc import Iterator
from typing import Any

import torch

from optim_db import DTYPES, AsTensor, Impl, configs

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ...scenarios import transforms
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith, stays_inside_its_views
from ..shared.registry import check
from ..shared.strides import unless_refused


@check(full=DTYPES, at_shapes=True)
def side_effects(cell: Cell) -> Iterator[Case]:
    steps = {"steps": cell.entry.steps if cell.full else 3}
    untouched = Asserts(leaves_gradients_alone, steps, any_options=True)
    # Most options copy the gradient before they use it, which hides what another does to it.
    chosen = [*configs.one_at_a_time(cell.entry.levels), *builders.rich(cell)]
    for index, options in enumerate(chosen):
        scenario = builders.build(cell, options, shapes=[(5, 4)])
        yield Case(
            f"gradients-{index}",
            scenario,
            untouched,
            habit="gradients",
        )

    entry = cell.entry
    if {"dense", "sparse"} == {*entry.gradients} and not entry.impl(cell.impl).dense_real_only:
        options = {**builders.plainest(cell), **entry.sparse_options}
        sparse = builders.build(cell, options, sparse=True)
        yield Case("gradients-sparse", sparse, untouched, habit="gradients")

    if "differentiable" in entry.modes and cell.is_first_impl and _is_a_loop(cell.implementation):
        derived = builders.build(
            cell, {**builders.plainest(cell), "differentiable": True}, shapes=[(5, 4)]
        )
        yield Case("gradients-differentiable", derived, untouched, habit="gradients")
        values = {
            k: v for k, v in builders.richest(cell).items() if k in entry.differentiable_options
        }
        if given := {name: AsTensor(value) for name, value in values.items()}:
            derived = transforms.with_options(derived, **given)
            yield Case("gradients-differentiable-tensors", derived, untouched, habit="gradients")
            learnt = Asserts(leaves_gradients_alone_as_it_learns, {"values": values})
            tagged = transforms.with_tags(derived, {"derived by": "options"})
            yield Case("gradients-learnt-options", tagged, learnt, habit="gradients")

    richest = builders.build(cell, builders.richest(cell), shapes=[(5, 4), (3,)])
    told = Asserts(tells_autograd, {"steps": cell.entry.steps}, any_options=True)
    yield Case("version", richest, told, habit="version_counter")
    if not subject_of(entry).differentiates:
        spared = Asserts(leaves_idle_parameters_alone, {"steps": entry.steps})
        yield Case("idle", builders.build(cell, builders.plainest(cell), shapes=[(5, 4)]), spared)
    for name in ("offset", "sliced"):
        views = transforms.with_params(richest, layout=name)
        law = Asserts(stays_inside_its_views, any_options=True)
        yield Case(f"storage-{name}", views, unless_refused(cell, law) if name == "sliced" else law)
    if tensors := builders.as_tensors(cell, richest.options):
        yield Case(
            "option-tensors",
            transforms.with_options(richest, **tensors),
            Asserts(leaves_options_alone, steps),
        )


def _is_a_loop(impl: Impl) -> bool:
    return not impl.single_kernel and impl.kernels != "foreach"


def leaves_gradients_alone(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int
) -> None:
    optimizer = build(params)
    given: list[tuple[torch.Tensor, torch.Tensor]] = []

    def closure() -> Any:
        loss = closure_for(params)()
        if loss is None and len(given) % 2:  # some rules act when a gradient turns
            for p in params:
                p.grad = -p.grad  # type: ignore[operator]
        given.extend((p.grad, p.grad.clone()) for p in params if p.grad is not None)
        return loss

    for _ in range(steps):
        step(optimizer, closure)
    assert params[-1].grad is given[-1][0], "[changed_gradient] changed a gradient: it was replaced"
    assert all(torch.equal(now.to_dense(), then.to_dense()) for now, then in given), (
        "[changed_gradient] changed a gradient"
    )
    held = (t for p in params for t in optimizer.state[p].values())
    state = [(t, t.clone()) for t in held if type(t) is torch.Tensor]
    for grad, _ in given:
        grad.detach().mul_(3)
    assert all(torch.equal(now.to_dense(), then.to_dense()) for now, then in state), (
        "[kept_gradient] keeps a gradient as state, uncopied"
    )


def leaves_gradients_alone_as_it_learns(
    params: Params, build: Build, closure_for: ClosureFor, values: dict[str, Any]
) -> None:
    def learnt(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(learnt, value))
        return torch.tensor(value, device=params[0].device, requires_grad=True)

    optimizer = build(params, **{name: learnt(value) for name, value in values.items()})
    closure_for(params)()
    given: Any = params[0].grad
    before = given.clone()
    optimizer.step()
    assert torch.equal(given, before), "[changed_gradient] a learnt option changed a gradient"


def leaves_idle_parameters_alone(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int
) -> None:
    idle = [params[0].detach().clone().requires_grad_(trainable) for trainable in (True, False)]
    optimizer = build([*params, *idle])
    for number in range(1, steps + 1):
        for p in idle:  # as an average of weights is kept, or a checkpoint is loaded
            p.detach().fill_(number)
        step(optimizer, closure_for(params))
        assert all((p == number).all() for p in idle), (
            "changed a parameter that has never had a gradient"
        )


def tells_autograd(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int
) -> None:
    optimizer, before = build(params), [p.detach().clone() for p in params]
    stale_losses = [(p * p).abs().sum() for p in params]
    for _ in range(steps):
        step(optimizer, closure_for(params))
    for p, old, loss in zip(params, before, stale_losses, strict=True):
        try:
            torch.autograd.grad(loss, p)
        except RuntimeError:  # autograd saw that the parameter had changed
            continue
        assert torch.equal(p, old), (
            "did not bump the version counter: a stale backward is silently wrong"
        )


def leaves_options_alone(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int
) -> None:
    optimizer = build(params)
    values = [
        item
        for value in optimizer.defaults.values()
        for item in (value if isinstance(value, tuple) else [value])
    ]
    given = [(value, value.clone()) for value in values if torch.is_tensor(value)]
    for _ in range(steps):
        step(optimizer, closure_for(params))
    assert all(torch.equal(now, then) for now, then in given), "changed an option that is a tensor"
