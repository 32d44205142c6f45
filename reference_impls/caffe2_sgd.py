import numpy as np

from .common import Array, State, descent_gradient


def caffe2_sgd(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    momentum: float = 0,
    nesterov: bool = False,
    weight_decay: float = 0,
    iter_size: int = 1,
    gpu_num: int = 1,
    lr_mult: float = 1,
    maximize: bool = False,
) -> tuple[Array, State]:
    """Caffe2's `MomentumSGDUpdate`, on gradients accumulated over `iter_size` calls.

    Decay is added after the averaging. Unlike torch's, the buffer holds `lr` times the gradient.
    """
    total = state.get("accumulated_grad", 0) + descent_gradient(param, grad, maximize)
    m = state.get("momentum_buffer", np.zeros_like(param))
    if t % iter_size:
        return param, {"accumulated_grad": total, "momentum_buffer": m}

    d = total / (iter_size * gpu_num) + weight_decay * param
    m_new = momentum * m + lr * lr_mult * d
    update = (1 + momentum) * m_new - momentum * m if nesterov else m_new
    return param - update, {"accumulated_grad": np.zeros_like(param), "momentum_buffer": m_new}
