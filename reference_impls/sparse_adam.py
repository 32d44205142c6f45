import numpy as np

from .common import Array, Pair, State, descent_gradient, ema


def sparse_adam(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    betas: Pair,
    eps: float,
    maximize: bool = False,
    present: Array = True,
) -> tuple[Array, State]:
    """Lazy Adam: only the elements `present` in the sparse gradient move, moments included.

    A stored zero is present. The step count is shared by all elements. Unlike Adam, and as
    torch's code has it, `eps` is added before the bias correction.
    """
    beta1, beta2 = betas
    grad = descent_gradient(param, grad, maximize)
    old_m, old_v = state.get("exp_avg", 0), state.get("exp_avg_sq", 0)

    m: Array = np.where(present, ema(old_m, grad, beta1), old_m)
    v: Array = np.where(present, ema(old_v, grad * grad, beta2), old_v)
    rate = lr * np.sqrt(1 - beta2**t) / (1 - beta1**t)
    stepped = param - rate * m / (np.sqrt(v) + eps)
    return np.where(present, stepped, param), {"exp_avg": m, "exp_avg_sq": v}
