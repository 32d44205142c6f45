"""Repairs that avoid a defect, as its workaround does, so that the rest of its case is judged."""

from typing import Any

from .tools import Call, changed, stepping, with_groups, with_parameters


def forloop(optimizer: Any, step: Call) -> None:
    """Step with `foreach=False`."""
    with with_groups(optimizer, changed(optimizer, foreach=False)):
        step()


def cloned_state(optimizer: Any, step: Call) -> None:
    """Replace each state tensor with its clone before the step."""
    for _, _, state in stepping(optimizer):
        state.update({key: item.clone() for key, item in state.items() if hasattr(item, "clone")})
    step()


def zero_momentum(optimizer: Any, step: Call) -> None:
    """Start a momentum buffer that is missing from zeros."""
    for p, _, state in stepping(optimizer):
        state.setdefault("momentum_buffer", p.new_zeros(p.shape))
    step()


def late_momentum(optimizer: Any, step: Call) -> None:
    """Give a buffer of zeros to a parameter that has stepped without one."""
    for p, group, state in stepping(optimizer):
        if state and group["momentum"]:
            state.setdefault("momentum_buffer", p.new_zeros(p.shape))
    step()


def dense_momentum(optimizer: Any, step: Call) -> None:
    """Make the momentum buffer dense before a dense gradient."""
    for p, _, state in stepping(optimizer):
        if state.get("momentum_buffer") is not None and not p.grad.is_sparse:
            state["momentum_buffer"] = state["momentum_buffer"].to_dense()
    step()


def one_by_one(optimizer: Any, step: Call) -> None:
    """Step each parameter in a group of its own."""
    with with_groups(optimizer, [{**group, "params": [p]} for p, group, _ in stepping(optimizer)]):
        step()


def without_empty(optimizer: Any, step: Call) -> None:
    """Step each parameter in a group of its own, and leave out those with no elements."""
    groups = [{**group, "params": [p]} for p, group, _ in stepping(optimizer) if p.numel()]
    with with_groups(optimizer, groups):
        step()


def plain_tensors(optimizer: Any, step: Any) -> None:
    """Step contiguous copies of parameters and gradients, and resolve every conjugate."""
    params = (p for group in optimizer.param_groups for p in group["params"])
    copies = {p: p.detach().resolve_conj().contiguous() for p in params}

    def exchange(closure: Any = None) -> Any:
        for p, copy in copies.items():
            p.detach().copy_(copy)
        loss = closure() if closure else None
        for p, copy in copies.items():
            copy.grad = None if p.grad is None else p.grad.resolve_conj().contiguous()
        return loss

    exchange()
    with with_parameters(optimizer, copies):
        for _, _, state in stepping(optimizer):
            state.update({k: t.resolve_conj() for k, t in state.items() if hasattr(t, "grad")})
        step.func(optimizer, *(lambda c=closure: exchange(c) for closure in step.args[1:]))
    exchange()


def lbfgs_params(optimizer: Any, step: Call) -> None:
    """Give a copy the attributes that it lost."""
    vars(optimizer).setdefault("_params", optimizer.param_groups[0]["params"])
    vars(optimizer).setdefault("_numel_cache", None)
    step()


def refresh_lbfgs_params(optimizer: Any, step: Call) -> None:
    """Read the parameter list from `param_groups` before each step."""
    optimizer._params = optimizer.param_groups[0]["params"]
    step()


def summed_gradients(optimizer: Any, step: Call) -> None:
    """Give each gradient the placements of its parameter."""
    for p, _, _ in stepping(optimizer):
        if hasattr(p, "placements"):
            p.grad = p.grad.redistribute(placements=p.placements)
    step()
