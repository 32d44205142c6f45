"""Step and state-dict hooks fire once each and in order; `zero_grad` and `share_memory` work."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check


@check(full=("float32",))
def hooks(cell: Cell) -> Iterator[Case]:
    scenario = builders.build(cell, builders.plainest(cell), shapes=[(3, 2), (3,)])
    # torch wraps each class's own step, so one that calls its base's may fire the hooks twice.
    nested = sum("step" in vars(cls) for cls in cell.entry.optim_cls.__mro__) > 2
    yield Case("step", scenario, Asserts(fires_step_hooks, {"nested": nested}), habit="hooks")
    yield Case("state-dict", scenario, Asserts(fires_state_dict_hooks), habit="hooks")
    yield Case("zero-grad", scenario, Asserts(zeroes_gradients), habit="hooks")
    if hasattr(cell.entry.optim_cls, "share_memory"):
        yield Case("share-memory", scenario, Asserts(shares_its_state), habit="hooks")


def fires_step_hooks(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, nested: bool
) -> None:
    optimizer, calls, seen = build(params), [], []

    def hook(name: str) -> Any:
        return lambda *_: (calls.append(name), seen.append(params[0].detach().clone()))[0]  # type: ignore[func-returns-value]

    start = params[0].detach().clone()
    with (
        optimizer.register_step_post_hook(hook("post")),
        register_optimizer_step_post_hook(hook("global post")),
        optimizer.register_step_pre_hook(hook("pre")),
        register_optimizer_step_pre_hook(hook("global pre")),
    ):
        step(optimizer, closure_for(params))
    order, fired = list(dict.fromkeys(calls)) if nested else calls, len(calls)
    assert order == ["global pre", "pre", "post", "global post"], (
        f"step hooks fired wrongly: {calls}"
    )
    assert torch.equal(seen[1], start) and torch.equal(seen[-2], params[0]), (
        "step hooks fired mid-step"
    )
    step(optimizer, closure_for(params))
    assert len(calls) == fired, "a removed hook fired"


def fires_state_dict_hooks(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith
) -> None:
    optimizer, calls = build(params), []
    step(optimizer, closure_for(params))
    kinds = ["state_dict_pre", "state_dict_post", "load_state_dict_pre", "load_state_dict_post"]
    for kind in kinds:
        register = getattr(optimizer, f"register_{kind}_hook")
        register(lambda *_, kind=kind: calls.append(f"{kind} 2"))
        register(lambda *_, kind=kind: calls.append(f"{kind} 1"), prepend=True)
    optimizer.register_state_dict_post_hook(lambda _, saved: {**saved, "extra": 1})
    saved = optimizer.state_dict()
    assert saved.pop("extra", None) == 1, "dropped what a state-dict hook returned"
    optimizer.load_state_dict(saved)
    assert calls == [f"{kind} {n}" for kind in kinds for n in (1, 2)], (
        f"state-dict hooks fired wrongly: {calls}"
    )


def zeroes_gradients(params: Params, build: Build, closure_for: ClosureFor) -> None:
    optimizer = build(params)
    closure_for(params)()
    kept, params[1].grad = params[0].grad, None
    optimizer.zero_grad(set_to_none=False)
    assert kept is not None and params[0].grad is kept, (
        "zero_grad(set_to_none=False) replaced a gradient"
    )
    assert not kept.to_dense().any(), "zero_grad left a gradient that is not zero"
    assert params[1].grad is None, "zero_grad made a gradient"
    optimizer.zero_grad()
    assert all(p.grad is None for p in params), "zero_grad did not set gradients to None"


def shares_its_state(params: Params, build: Build, closure_for: ClosureFor, step: StepWith) -> None:
    optimizer: Any = build(params)
    step(optimizer, closure_for(params))
    optimizer.share_memory()
    state = [t for p in params for t in optimizer.state[p].values() if torch.is_tensor(t)]
    assert all(t.is_shared() for t in state if t.ndim), "share_memory left state unshared"
