import numpy as np

from .common import Array, State, descent_gradient


def asgd(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    lambd: float,
    alpha: float,
    t0: float,
    weight_decay: float = 0,
    maximize: bool = False,
) -> tuple[Array, State]:
    """Averaged SGD (Polyak and Juditsky, 1992) with the rate `lr / (1 + lambd*lr*t)**alpha`.

    `ax` is the mean of the iterates from step `t0 + 2` on. Each step works out the rate `eta`
    and the weight `mu` for the next, so a new `lr` takes effect one step late.
    """
    grad = descent_gradient(param, grad, maximize, weight_decay)
    eta, mu, average = state.get("eta", lr), state.get("mu", 1), state.get("ax", 0)

    param = param * (1 - lambd * eta) - eta * grad
    return param, {
        "ax": average + mu * (param - average),
        "eta": lr / (1 + lambd * lr * t) ** alpha,
        "mu": 1 / np.maximum(1, t - t0),
    }
