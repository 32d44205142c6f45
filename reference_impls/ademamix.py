import numpy as np

from .common import Array, State, ema, regularized


def ademamix(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    betas: tuple[float, float, float] = (0.9, 0.999, 0.9999),
    alpha: float = 5,
    eps: float = 1e-8,
    weight_decay: float = 0,
    maximize: bool = False,
    decoupled_weight_decay: bool = True,
    eps_as_floor: bool = False,
) -> tuple[Array, State]:
    """AdEMAMix (Pagliardini et al., arXiv:2409.03137): AdamW plus a slow, uncorrected average.

    `alpha` and `betas` are this step's values: their optional warm-up is a schedule, like lr's.
    bitsandbytes follows the paper. pytorch-optimizer's decay is an L2 penalty by default, and
    heavyball uses `eps` as a floor.
    """
    beta1, beta2, beta3 = betas
    param, grad = regularized(param, grad, lr, weight_decay, decoupled_weight_decay, maximize)

    fast = ema(state.get("exp_avg", 0), grad, beta1)
    slow = ema(state.get("exp_avg_slow", 0), grad, beta3)
    v = ema(state.get("exp_avg_sq", 0), grad * grad, beta2)

    mix = fast / (1 - beta1**t) + alpha * slow
    root = np.sqrt(v / (1 - beta2**t))
    param = param - lr * mix / (np.maximum(root, eps) if eps_as_floor else root + eps)
    return param, {"exp_avg": fast, "exp_avg_slow": slow, "exp_avg_sq": v}
