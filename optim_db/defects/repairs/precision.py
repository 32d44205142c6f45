"""Repairs of results that were lost to rounding, or to the range of a number format."""

from collections.abc import Callable
from typing import Any

from .tools import Call, changed, close, mend, outcomes, restore, snapshot, stepping


def _undivided_update(optimizer: Any, group: Any, state: Any) -> Any:
    """RAdam's first steps divide by nothing, so an element moves whatever its second moment."""
    if not any(cls.__name__ == "RAdam" for cls in type(optimizer).__mro__):
        return 0
    (beta1, beta2), t = group["betas"], float(state["step"])
    rho = 2 / (1 - beta2) - 1 - 2 * t * beta2**t / (1 - beta2**t)
    return state["exp_avg"] * (group["lr"] / (1 - beta1**t)) if rho <= 5 else 0


def keep_finite(optimizer: Any, step: Call, doomed: Callable[[Any, Any], Any]) -> None:
    """Step. An element that is then not finite, where `doomed(group, state)`, stays as it was."""
    start = snapshot(optimizer)
    step()
    for (p, group, state), (_, old, earlier) in zip(stepping(optimizer), start, strict=True):
        lanes = doomed(group, state)
        due = (old - _undivided_update(optimizer, group, state)).to(old.dtype)
        mend(real_view(p), lanes & ~real_view(p).isfinite(), real_view(due))
        if (buffer := state.get("momentum_buffer")) is not None:
            earlier = earlier.get("momentum_buffer", buffer.new_zeros(buffer.shape))
            buffer, earlier = real_view(buffer), real_view(earlier)
            mend(buffer, lanes & ~buffer.isfinite(), earlier)


def real_view(tensor: Any) -> Any:
    return tensor.detach().unsqueeze(-1).view(tensor.real.dtype) if tensor.is_complex() else tensor


def variance(state: Any) -> Any:
    """The state whose root, or itself, a step divides by."""
    keys = ("max_exp_avg_sq", "exp_avg_sq", "exp_inf", "square_avg", "sum")
    moment = real_view(next(state[key] for key in keys if key in state))
    mean = real_view(state.get("grad_avg", moment.new_zeros(())))
    return moment.addcmul(mean, mean, value=-1)


def zero_eps(optimizer: Any, step: Call) -> None:
    """Elements whose second moment is 0 are not finite."""
    keep_finite(optimizer, step, lambda group, state: variance(state) == 0)


def zero_lr(optimizer: Any, step: Call) -> None:
    """At an lr of 0, elements whose second moment is 0 are NaN."""
    keep_finite(optimizer, step, lambda group, state: (variance(state) == 0) & (group["lr"] == 0))


def negative_variance(optimizer: Any, step: Call) -> None:
    """Elements whose variance has become negative are NaN."""
    start = snapshot(optimizer)
    step()
    for (p, group, state), (_, old, earlier) in zip(stepping(optimizer), start, strict=True):
        negative = (variance(state) < 0) & real_view(p).isnan()
        grad = (-p.grad if group["maximize"] else p.grad) + group["weight_decay"] * old
        update = grad / group["eps"]  # as for a variance of 0
        if group["momentum"]:
            update = update + group["momentum"] * earlier.get("momentum_buffer", 0)
            mend(real_view(state["momentum_buffer"]), negative, real_view(update))
        mend(real_view(p), negative, real_view(old - group["lr"] * update))


def sparse_adam_moments(optimizer: Any, step: Call) -> None:
    """Each moment is `old + (new - old) * (1 - beta)` as that rounds, and the step is of those."""
    start = snapshot(optimizer)
    step()
    for (p, group, state), (_, old, earlier) in zip(stepping(optimizer), start, strict=True):
        grad, (beta1, beta2) = p.grad.to_dense() * (-1 if group["maximize"] else 1), group["betas"]
        stored = grad.new_ones(p.shape).sparse_mask(p.grad.coalesce()).to_dense() != 0
        size = group["lr"] * (1 - beta2 ** state["step"]) ** 0.5 / (1 - beta1 ** state["step"])
        wrong = old - size * (state["exp_avg"] / (state["exp_avg_sq"].sqrt() + group["eps"]))
        for key, new, beta in (("exp_avg", grad, beta1), ("exp_avg_sq", grad * grad, beta2)):
            moment = earlier.get(key, 0)
            lost = stored & (state[key] == moment + (new - moment) * (1 - beta))
            mend(state[key], lost, beta * moment + (1 - beta) * new)
        right = old - size * (state["exp_avg"] / (state["exp_avg_sq"].sqrt() + group["eps"]))
        mend(p, stored & close(p.detach(), wrong), right)


def radam_rectifier(optimizer: Any, step: Call) -> None:
    """The step is the plain one, or the adaptive one under some rectifier of 1 or less."""
    start, (proper,) = (
        snapshot(optimizer),
        outcomes(optimizer, step, changed(optimizer, capturable=False)),
    )
    step()
    for (p, group, state), (_, old, _), (_, right, _) in zip(
        stepping(optimizer), start, proper, strict=True
    ):
        (beta1, beta2), t = group["betas"], float(state["step"])
        plain = -group["lr"] * state["exp_avg"] / (1 - beta1**t)
        adaptive = plain * (1 - beta2**t) ** 0.5 / (state["exp_avg_sq"].sqrt() + group["eps"])
        factor = (((p.detach() - old) * adaptive).sum() / (adaptive * adaptive).sum()).clamp(0, 1)
        if any(close(p.detach(), old + u, 64).all() for u in (plain, factor * adaptive)):
            p.detach().copy_(right)


def radam_step_size(optimizer: Any, step: Call) -> None:
    """The step is the right one, to within a few roundings of bfloat16."""
    start, (proper,) = (
        snapshot(optimizer),
        outcomes(optimizer, step, changed(optimizer, foreach=False)),
    )
    step()
    for (p, old, _), (_, right, _) in zip(start, proper, strict=True):
        slack = 3 * 2**-8 * (right - old).abs()
        mend(p, ((p.detach() - right).abs() <= slack) | close(p.detach(), right), right)


def adam_beta(optimizer: Any, step: Call) -> None:
    """The first moment is averaged with a beta in half precision, and the step is of that."""
    numbers = [{**g, "betas": tuple(map(float, g["betas"]))} for g in optimizer.param_groups]
    start, (proper,) = snapshot(optimizer), outcomes(optimizer, step, numbers)
    step()
    for (p, group, state), (_, old, earlier), right in zip(
        stepping(optimizer), start, proper, strict=True
    ):
        (beta1, beta2), t = map(float, group["betas"]), float(state["step"])
        moment = earlier.get("exp_avg", 0 * old).lerp(p.grad, 1 - old.new_tensor(beta1))
        root = (state["exp_avg_sq"].float() / (1 - beta2**t)).sqrt() + group["eps"]
        wrong = old - float(group["lr"]) / (1 - beta1**t) * moment.float() / root
        if close(state["exp_avg"], moment).all() and close(p.detach(), wrong).all():
            p.detach().copy_(right[1])
            state["exp_avg"].copy_(right[2]["exp_avg"])


def asgd_scalars(optimizer: Any, step: Call) -> None:
    """`eta` and `mu` are the right ones, rounded to bfloat16."""
    step()
    for _, group, state in stepping(optimizer):
        lr, t = group["lr"], state["step"].cpu().double()
        eta = lr / (1 + group["lambd"] * lr * t) ** group["alpha"]
        for key, right in (("eta", eta), ("mu", 1 / (t - group["t0"]).clamp(min=1))):
            mend(state[key], state[key] == right.bfloat16(), right)


def rprop_eta(optimizer: Any, step: Call) -> None:
    """An element whose gradient kept its sign is taken to have changed it, and is unchanged."""
    start = snapshot(optimizer)
    step()
    for (p, group, state), (_, old, earlier) in zip(stepping(optimizer), start, strict=True):
        grad = -p.grad if group["maximize"] else p.grad
        stalled = (grad * earlier.get("prev", 0) >= 0) & (state["prev"] == 0) & (p.detach() == old)
        mend(state["prev"], stalled, grad)
        mend(p, stalled, old - grad.sign() * state["step_size"])


def muon_range(optimizer: Any, step: Call) -> None:
    """The parameter is all NaN, once its momentum is beyond the range of bfloat16."""
    start = snapshot(optimizer)
    step()
    found = stepping(optimizer)
    lost = [p for p, _, s in found if p.isnan().all() and (s["momentum_buffer"].abs() > 3e38).any()]
    if lost:
        # The update does not depend on the scale, and a power of two changes no digit.
        scale = 2.0 ** (40 - int(max(p.grad.abs().max() for p in lost).log2()))
        restore(optimizer, start)
        rescale(optimizer, lost, scale)
        step()
        rescale(optimizer, lost, 1 / scale)


def rescale(optimizer: Any, params: Any, factor: float) -> None:
    for p in params:
        for tensor in (p.grad, *optimizer.state[p].values()):
            tensor.mul_(factor)


def step_count(optimizer: Any, step: Call) -> None:
    """The count stays at `2**24`."""
    counts = [(state, state["step"]) for _, _, state in stepping(optimizer) if state]
    stuck = [state for state, count in counts if count >= 2**24]
    for state in stuck:  # the workaround, without which the step would be for the wrong count
        state["step"] = state["step"].cpu().double()
    step()
