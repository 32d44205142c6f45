import numpy as np

from .common import Array, State, descent_gradient, ema


def rmsprop(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    alpha: float,
    eps: float,
    momentum: float = 0,
    centered: bool = False,
    weight_decay: float = 0,
    maximize: bool = False,
) -> tuple[Array, State]:
    """RMSprop (Tieleman and Hinton, 2012); `centered` as in Graves, arXiv:1308.0850.

    Unlike Graves, torch adds `eps` outside the root and keeps `lr` out of the momentum buffer.
    """
    grad = descent_gradient(param, grad, maximize, weight_decay)

    variance = ema(state.get("square_avg", 0), grad * grad, alpha)
    new_state = {**state, "square_avg": variance}
    if centered:
        mean = new_state["grad_avg"] = ema(state.get("grad_avg", 0), grad, alpha)
        variance = np.maximum(variance - mean * mean, 0)  # below 0 only by rounding

    update = grad / (np.sqrt(variance) + eps)
    if momentum:
        update = new_state["momentum_buffer"] = momentum * state.get("momentum_buffer", 0) + update
    return param - lr * update, new_state
