"""Repairs of steps on sparse gradients."""

import itertools
from typing import Any

from .tools import Call, changed, close, mend, restore, snapshot, step_as_if, stepping


def adagrad_complex(optimizer: Any, step: Call) -> None:
    """The accumulator gets the complex square, and the step divides by its complex root."""
    found = [item for item in stepping(optimizer) if item[0].grad.is_sparse]
    found = [item for item in found if item[0].is_complex()]
    starts = [
        # A group that was added late has no state yet.
        (p.detach().clone(), state.get("sum", (1 + 1j) * group["initial_accumulator_value"]) + 0)
        for p, group, state in found
    ]
    step()
    for (p, group, _), (old, total) in zip(found, starts, strict=True):
        state = optimizer.state[p]  # another repair may have replaced it
        grad, eps = p.grad.to_dense() * (-1 if group["maximize"] else 1), group["eps"]
        rate = group["lr"] / (1 + (float(state["step"]) - 1) * group["lr_decay"])
        update = rate * grad / (state["sum"].sqrt() + eps)
        wrong = close(p.detach(), old - update, 16) | close(old - p.detach(), update, 16)
        right = total + grad.real**2 + 1j * grad.imag**2
        real, imag = grad.real / (right.real.sqrt() + eps), grad.imag / (right.imag.sqrt() + eps)
        mend(state["sum"], close(state["sum"], total + grad * grad), right)
        mend(p, wrong, old - rate * (real + 1j * imag))


def adagrad_maximize(optimizer: Any, step: Call) -> None:
    """It steps as with `maximize=False`."""
    wrong, right = changed(optimizer, maximize=False), changed(optimizer, foreach=False)
    step_as_if(optimizer, step, wrong, right)


def storage_offset(optimizer: Any, step: Call) -> None:
    """The right update is added at twice the parameter's offset in its storage."""
    params = [p for p, _, _ in stepping(optimizer)]
    views, start = [p.detach() for p in params], snapshot(optimizer)
    wholes = [view.new_empty(0).set_(view.untyped_storage()) for view in views]
    before = [whole.clone() for whole in wholes]
    for p in params:
        p.data = p.detach().clone()
    step()
    right = snapshot(optimizer)
    for p, view in zip(params, views, strict=True):
        p.data = view
    restore(optimizer, start)
    step()

    def explains(factors: tuple[int, ...], whole: Any, expected: Any) -> bool:
        for view, factor, (_, old, _), (_, new, _) in zip(
            views, factors, start, right, strict=True
        ):
            if view.untyped_storage().data_ptr() == whole.data_ptr():
                offset = factor * view.storage_offset()
                expected.as_strided(view.shape, view.stride(), offset).add_(new - old)
        return bool(close(whole, expected).all())

    # Whether it strikes depends on how each gradient is stored.
    choices = list(itertools.product((1, 2), repeat=len(params)))
    pairs = list(zip(wholes, before, strict=True))
    if all(any(explains(c, whole, old.clone()) for c in choices) for whole, old in pairs):
        for whole, old in pairs:
            whole.copy_(old)
        for p, value, _ in right:
            p.detach().copy_(value)
