"""Assertions that several checks share, and the types of their arguments."""

import contextlib
import functools
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

type Params = list[Tensor]
type Build = Callable[..., Optimizer]
type ClosureFor = Callable[[Params], Callable[[], Any]]
type StepWith = Callable[[Optimizer, Callable[[], Any]], None]


def refuses(
    params: Params,
    build: Build,
    closure_for: ClosureFor,
    step: StepWith,
    raises: type[Exception] | tuple[type[Exception], ...],
    match: str = "",
    advice: str = "",
) -> None:
    before = [p.detach().clone() for p in params]
    refusal = None
    try:
        step(build(params), closure_for(params))
    except Exception as error:
        refusal = error
    assert refusal is not None, "[accepted] accepted what its entry says it refuses" + advice
    assert isinstance(refusal, raises), f"refused with the wrong type of error: {refusal!r}"
    assert re.search(match, str(refusal)), f"refused with the wrong message: {refusal!r}"
    assert all(map(torch.equal, params, before)), (
        "[changed_before_refusing] changed a parameter before it refused"
    )


def constructor_refuses(params: Params, build: Build, raises: type[Exception]) -> None:
    with contextlib.suppress(raises):
        build(params)
        raise AssertionError("the constructor accepted what it must refuse")


def stays_inside_its_views(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith
) -> None:
    def outside(views: list[Tensor]) -> list[Tensor]:
        wholes: dict[int, Tensor] = {}
        for t, storage in ((t, t.untyped_storage()) for t in views):
            whole = wholes.setdefault(storage.data_ptr(), t.new_empty(0).set_(storage).clone())
            whole.as_strided(t.shape, t.stride(), t.storage_offset()).zero_()
        return list(wholes.values())

    # Views of their own, since an optimizer may point `p.data` elsewhere.
    views = [p.detach() for p in params]
    optimizer, watched = build(params), [(views, outside(views))]

    def closure() -> Any:
        loss = closure_for(params)()
        grads = [p.grad.detach() for p in params if p.grad is not None and not p.grad.is_sparse]
        watched.append((grads, outside(grads)))
        return loss

    for _ in range(3):
        step(optimizer, closure)
    assert all(all(map(torch.equal, outside(views), then)) for views, then in watched), (
        "wrote to storage outside a parameter"
    )


def has_an_effect(
    params: Params,
    build: Build,
    closure_for: ClosureFor,
    step: StepWith,
    steps: int,
    change: Any,
    what: str = "",
) -> None:
    copies = [p.detach().clone().requires_grad_() for p in params]
    one, other = build(params), build(copies, **change)

    def closure(tensors: Any, k: int) -> Any:
        loss = closure_for(tensors)()
        # Some options act only when a gradient falls or turns.
        for p in (p for p in tensors if loss is None and not p.grad.is_sparse):
            p.grad = p.grad.roll(k) * (1, 2.5, -0.3, 0.01 ** (k // 4 + 1))[k % 4]
        return loss

    for k in range(steps):
        step(one, functools.partial(closure, params, k))
        step(other, functools.partial(closure, copies, k))
    assert all(p.isfinite().all() for p in params + copies), (
        "[not_finite] a parameter is not finite"
    )
    # Some keep their momentum in the gradients, which a training loop then does not zero.
    if "weight_decay" not in change:
        grads = [
            [p.grad.to_dense() for p in side if p.grad is not None] for side in (params, copies)
        ]
        params, copies = params + grads[0], copies + grads[1]
    code = "no_decay" if "weight_decay" in change else "no_effect"
    assert not all(map(torch.equal, params, copies)), (
        f"[{code}] {what or ' and '.join(change)} has no effect"
    )
