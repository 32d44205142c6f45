import numpy as np

from .common import Array, Pair, State, ema, regularized


def lion(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    betas: Pair = (0.9, 0.99),
    weight_decay: float = 0,
    maximize: bool = False,
    decoupled_weight_decay: bool = True,
) -> tuple[Array, State]:
    """Lion (Chen et al., arXiv:2302.06675): a step of `lr`, by the sign of a moving average.

    lion-pytorch, timm, torch-optimi, bitsandbytes and pytorch-optimizer all follow the paper.
    The last also offers an L2 penalty: `decoupled_weight_decay=False`.
    """
    beta1, beta2 = betas
    param, grad = regularized(param, grad, lr, weight_decay, decoupled_weight_decay, maximize)

    m = state.get("exp_avg", 0)
    return param - lr * np.sign(ema(m, grad, beta1)), {"exp_avg": ema(m, grad, beta2)}
