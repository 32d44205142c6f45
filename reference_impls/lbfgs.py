from collections.abc import Callable

import numpy as np

from .common import Array, State
from .strong_wolfe import strong_wolfe

Objective = Callable[[Array], tuple[Array, Array]]


def lbfgs(
    x: Array,
    objective: Objective,
    state: State,
    *,
    t: int,
    lr: float,
    max_iter: int,
    max_eval: int | None,
    tolerance_grad: float,
    tolerance_change: float,
    history_size: int,
    line_search_fn: str | None,
    maximize: bool = False,
) -> tuple[Array, State]:
    """L-BFGS (Nocedal and Wright, Numerical Optimization, algorithm 7.5).

    This is the whole-group form: `x` is every parameter in one vector, and `objective(x)`
    gives the loss and its gradient. One step makes up to `max_iter` iterations. As in torch,
    the very first trial length is `lr * min(1, 1 / |g|_1)`, and `max_eval` defaults to
    `1.25 * max_iter`. Whatever torch's docs say, a line search can exceed `max_eval` by one.
    """
    budget = max_iter * 5 // 4 if max_eval is None else max_eval
    state = {"n_iter": 0, "func_evals": 0, **state}
    spent_before = state["func_evals"]

    def evaluate(point: Array) -> tuple[Array, Array]:
        state["func_evals"] += 1
        loss, grad = objective(point)
        return (-loss, -grad) if maximize else (loss, grad)

    def evaluations_left() -> int:
        return int(budget - (state["func_evals"] - spent_before))

    loss, grad = evaluate(x)
    for iteration in range(1, max_iter + 1):
        if np.max(np.abs(grad)) <= tolerance_grad:
            break
        first = state["n_iter"] == 0
        state.update(_history(state, grad, history_size))
        d = _direction(grad, state["old_stps"], state["old_dirs"], state["H_diag"])
        length = lr * np.minimum(1, 1 / np.sum(np.abs(grad))) if first else lr
        state.update(n_iter=state["n_iter"] + 1, d=d, t=length, prev_flat_grad=grad, prev_loss=loss)
        if grad @ d > -tolerance_change:
            break

        if line_search_fn == "strong_wolfe":
            length, loss, grad = strong_wolfe(
                evaluate, x, d, length, loss, grad, evaluations_left()
            )
            state["t"] = length
        x = x + length * d
        if iteration == max_iter:
            break
        if line_search_fn is None:
            loss, grad = evaluate(x)
        if (
            evaluations_left() <= 0
            or np.max(np.abs(length * d)) <= tolerance_change
            or np.abs(loss - state["prev_loss"]) < tolerance_change
        ):
            break
    return x, state


def _history(state: State, grad: Array, size: int) -> State:
    """The stored steps `s` and gradient changes `y`, after the last iteration's pair."""
    if state["n_iter"] == 0:
        return {"old_stps": [], "old_dirs": [], "ro": [], "H_diag": 1}
    s, y = state["t"] * state["d"], grad - state["prev_flat_grad"]
    curvature = s @ y
    if not curvature > 1e-10:  # the pair would spoil positive definiteness
        return {}
    newest = {"old_stps": s, "old_dirs": y, "ro": 1 / curvature}
    history = {name: [*state[name], value][-size:] for name, value in newest.items()}
    return {**history, "H_diag": curvature / (y @ y)}


def _direction(grad: Array, steps: list[Array], changes: list[Array], gamma: Array) -> Array:
    """`-H @ grad`, by the recursive definition of the inverse Hessian (equation 7.16)."""
    if not steps:
        return -gamma * grad
    s, y = steps[-1], changes[-1]
    rho = 1 / (s @ y)
    alpha = rho * (s @ grad)
    inner = _direction(grad - alpha * y, steps[:-1], changes[:-1], gamma)
    return inner - (alpha + rho * (y @ inner)) * s
