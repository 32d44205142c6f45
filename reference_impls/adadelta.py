import numpy as np

from .common import Array, State, descent_gradient, ema


def adadelta(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    rho: float,
    eps: float,
    weight_decay: float = 0,
    maximize: bool = False,
) -> tuple[Array, State]:
    """Adadelta (Zeiler, arXiv:1212.5701, algorithm 1).

    The paper has no learning rate. Here `lr` scales the step, but not the average of past steps.
    """
    grad = descent_gradient(param, grad, maximize, weight_decay)
    past_steps = state.get("acc_delta", np.zeros_like(param))

    v = ema(state.get("square_avg", 0), grad * grad, rho)
    delta = np.sqrt(past_steps + eps) / np.sqrt(v + eps) * grad
    return param - lr * delta, {"square_avg": v, "acc_delta": ema(past_steps, delta * delta, rho)}
