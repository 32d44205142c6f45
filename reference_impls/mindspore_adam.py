import numpy as np

from .common import Array, Pair, State, descent_gradient, ema


def mindspore_adam(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    betas: Pair,
    eps: float,
    use_nesterov: bool = False,
    maximize: bool = False,
) -> tuple[Array, State]:
    """Adam with the bias corrections folded into the rate, as MindSpore and TensorFlow have it.

    This is the variant at the end of section 2 of Kingma and Ba, arXiv:1412.6980. Its `eps` is
    not scaled by the correction, as torch's is. `use_nesterov` is not NAdam.
    """
    beta1, beta2 = betas
    grad = descent_gradient(param, grad, maximize)

    m = ema(state.get("exp_avg", 0), grad, beta1)
    v = ema(state.get("exp_avg_sq", 0), grad * grad, beta2)
    rate = lr * np.sqrt(1 - beta2**t) / (1 - beta1**t)
    direction = ema(m, grad, beta1) if use_nesterov else m
    return param - rate * direction / (eps + np.sqrt(v)), {"exp_avg": m, "exp_avg_sq": v}
