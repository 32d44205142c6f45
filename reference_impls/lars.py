import numpy as np

from .common import Array, State, descent_gradient
from .sgd import sgd


def trust_ratio(weight_norm: Array, update_norm: Array, eps: float) -> Array:
    """The quotient of two norms; 1 if either is 0, so that weights which start at 0 can move."""
    with np.errstate(invalid="ignore", divide="ignore"):  # undefined only where it is not used
        ratio = weight_norm / (update_norm + eps)
    return np.where(np.minimum(weight_norm, update_norm) > 0, ratio, 1)


def lars(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    momentum: float = 0.9,
    dampening: float = 0,
    weight_decay: float = 0,
    trust_coefficient: float = 0.001,
    eps: float = 0,
    nesterov: bool = False,
    maximize: bool = False,
    lr_in_buffer: bool = True,
    dampen_first_step: bool = False,
    adapt: str = "always",
    norm_of: str = "each",
    trust_clip: bool = False,
    adapt_zero_gradient: bool = False,
) -> tuple[Array, State]:
    """LARS (You et al., arXiv:1708.03888): SGD, with a step in proportion to the tensor's norm.

    The step is divided by the norm of "each" of the gradient and the decay, added up; some
    take that of their "sum", and pytorch-optimizer 3.10 that of the "gradient" alone.
    For a gradient of 0 the ratio is 1, as in TensorFlow; pytorch-optimizer adapts the decay then.

    PyTorch libraries keep `lr` out of the buffer, as torch's SGD does. timm and torch-optimizer
    adapt only "with_decay". pytorch-optimizer adapts and decays only "matrices", and dampens
    the first step. timm's `trust_clip` makes `lr` a cap on the local rate, not a factor of it.
    bitsandbytes' LARS is another rule: SGD whose update is clipped to a share of the norm.
    """
    grad = descent_gradient(param, grad, maximize)
    if {"always": True, "with_decay": weight_decay, "matrices": np.ndim(param) > 1}[adapt]:
        norm, update = np.linalg.norm, grad + weight_decay * param
        size = norm(update if norm_of == "sum" else grad)
        if norm_of == "each":
            size = size + weight_decay * norm(param)
        rate = trust_ratio(trust_coefficient * norm(param), size, eps)
        if not adapt_zero_gradient:
            rate = np.where(norm(grad) > 0, rate, 1)
        grad = (np.minimum(rate / lr, 1) if trust_clip and lr else rate) * update

    if lr_in_buffer:
        grad, lr = lr * grad, 1
    if dampen_first_step and momentum:
        state = {"momentum_buffer": state.get("momentum_buffer", 0)}
    return sgd(
        param, grad, state, t=t, lr=lr, momentum=momentum, dampening=dampening, nesterov=nesterov
    )
