import numpy as np

from .common import Array, Pair, State, ema, regularized


def nadam(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    betas: Pair,
    eps: float,
    momentum_decay: float,
    weight_decay: float = 0,
    decoupled_weight_decay: bool = False,
    maximize: bool = False,
) -> tuple[Array, State]:
    """NAdam (Dozat, "Incorporating Nesterov Momentum into Adam", 2016).

    The momentum `mu` warms up from `beta1 / 2` to `beta1`. It weighs the look-ahead and the
    bias correction, while the first moment itself is averaged with `beta1`.
    """
    beta1, beta2 = betas
    param, grad = regularized(param, grad, lr, weight_decay, decoupled_weight_decay, maximize)
    mu, mu_next = (beta1 * (1 - 0.96 ** (k * momentum_decay) / 2) for k in (t, t + 1))
    product = state.get("mu_product", 1) * mu

    m = ema(state.get("exp_avg", 0), grad, beta1)
    v = ema(state.get("exp_avg_sq", 0), grad * grad, beta2)
    m_hat = mu_next / (1 - product * mu_next) * m + (1 - mu) / (1 - product) * grad
    v_hat = v / (1 - beta2**t)
    param = param - lr * m_hat / (np.sqrt(v_hat) + eps)
    return param, {"exp_avg": m, "exp_avg_sq": v, "mu_product": product}
