import numpy as np

from .common import Array, Pair, State, descent_gradient, ema


def adamax(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    betas: Pair,
    eps: float,
    weight_decay: float = 0,
    maximize: bool = False,
) -> tuple[Array, State]:
    """AdaMax (Kingma and Ba, arXiv:1412.6980, algorithm 2).

    The paper has no `eps`. torch adds it to the gradient's magnitude, inside the maximum.
    """
    beta1, beta2 = betas
    grad = descent_gradient(param, grad, maximize, weight_decay)

    m = ema(state.get("exp_avg", 0), grad, beta1)
    u = np.maximum(beta2 * state.get("exp_inf", 0), np.abs(grad) + eps)
    return param - lr / (1 - beta1**t) * m / u, {"exp_avg": m, "exp_inf": u}
