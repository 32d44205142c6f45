"""Repairs of formulas that are not the documented ones."""

import sys
from typing import Any
from unittest import mock

from .tools import Call, close, mend, step_as_if, stepping


def asgd_eta(optimizer: Any, step: Call) -> None:
    """`eta` is `lr / (1 + lambd*lr*t**alpha)`, and it and `mu` are for the first one's `t`."""
    step()
    for p, group, state in stepping(optimizer):
        alike = (s for q, g, s in stepping(optimizer) if g is group and q.dtype == p.dtype)
        first = next(alike)["step"].double()
        lr, lambd, alpha, t = group["lr"], group["lambd"], group["alpha"], state["step"].double()
        wrong = lr / (1 + lambd * lr * first**alpha)
        if close(state["eta"], wrong) or state["eta"] == wrong.bfloat16():  # asgd-default-dtype
            state["eta"].copy_(lr / (1 + lambd * lr * t) ** alpha)
            state["mu"].copy_(1 / (t - group["t0"]).clamp(min=1))


def muon_buffer(optimizer: Any, step: Call) -> None:
    """The momentum buffer is the right one, divided by its norm."""
    rights = []
    for p, group, state in stepping(optimizer):
        old = state.get("momentum_buffer", p.grad.new_zeros(p.shape))
        rights.append(old.lerp(p.grad, 1 - group["momentum"]))
    step()
    for (_, group, state), right in zip(stepping(optimizer), rights, strict=True):
        buffer = state["momentum_buffer"]
        mend(buffer, close(buffer, right / right.norm().clamp(min=group["eps"])), right)


def adafactor_eps(optimizer: Any, step: Call) -> None:
    """Each parameter steps as if `eps[0]` were the machine epsilon of another in its group."""
    finfo = sys.modules["torch"].finfo
    wrong, right = [], []
    for group in optimizer.param_groups:
        if params := [p for p in group["params"] if p.grad is not None]:
            # foreach takes its tensors dtype by dtype, in an order of its own.
            first = params[0].dtype
            if group["foreach"]:
                _, first = next(iter(optimizer._group_tensors_by_device_and_dtype([params])))
            wrong.append({**group, "eps": (group["eps"][0] or finfo(first).eps, group["eps"][1])})
            right += [{**group, "params": [p]} for p in params]
    step_as_if(optimizer, step, wrong, right)


def lbfgs_lr(optimizer: Any, step: Call) -> None:
    """`state["t"]` is the lr tensor itself."""
    step()
    for state in optimizer.state.values():
        if hasattr(state.get("t"), "clone"):
            state["t"] = state["t"].clone()


def lbfgs_budget(optimizer: Any, step: Call) -> None:
    """The line search is not told how many evaluations are left."""
    module, (group,) = sys.modules["torch.optim.lbfgs"], optimizer.param_groups
    state, search = optimizer.state[group["params"][0]], module._strong_wolfe
    last = state.get("func_evals", 0) + group["max_eval"]

    def within_budget(*args: Any) -> Any:
        return search(*args, max_ls=last - state["func_evals"])

    with mock.patch.object(module, "_strong_wolfe", within_budget):
        step()


def nesterov_gradient(optimizer: Any, step: Call) -> None:
    """The gradient has `momentum` times the buffer added to it."""
    given = [p.grad.clone() for p, _, _ in stepping(optimizer)]
    step()
    for (p, group, state), grad in zip(stepping(optimizer), given, strict=True):
        mend(p.grad, close(p.grad, grad + group["momentum"] * state["momentum_buffer"]), grad)


def decayed_gradient(optimizer: Any, step: Call) -> None:
    """The gradient has `weight_decay` times the parameter added to it."""
    given = {p: (p.detach().clone(), p.grad.detach().clone()) for p, _, _ in stepping(optimizer)}
    step()
    for p, group, _ in stepping(optimizer):
        start, grad = given[p]
        mend(p.grad, close(p.grad, grad + group["weight_decay"] * start), grad)


def adagrad_accumulator(optimizer: Any, step: Call) -> None:
    """The accumulator starts from the constructor's value."""
    for p, group, state in stepping(optimizer):
        unit = 1 + 1j if p.is_complex() else 1
        start = p.new_full(p.shape, unit * optimizer.defaults["initial_accumulator_value"])
        if not state:  # it was added late
            device = p.device if group.get("fused") else "cpu"
            first = optimizer.state[optimizer.param_groups[0]["params"][0]]["step"]
            state.update(
                step=first.new_zeros((), device=device), sum=p.detach().clone().copy_(start)
            )
        if state["step"] == 0:
            right = p.new_full(p.shape, unit * group["initial_accumulator_value"])
            # It may have been rounded to half precision, and then resumed in a wider dtype.
            mend(state["sum"], (state["sum"] - start).abs() <= start.abs() / 256, right)
    step()
