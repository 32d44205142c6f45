import numpy as np

from .common import Array, State, decayed, descent_gradient, ema, rms


def adafactor(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    beta2_decay: float,
    eps: tuple[float | None, float],
    d: float,
    weight_decay: float = 0,
    maximize: bool = False,
    machine_eps: float = 2.0**-52,
) -> tuple[Array, State]:
    """Adafactor (Shazeer and Stern, arXiv:1804.04235, algorithms 4 and 5), as torch has it.

    `lr` caps the relative step size. The paper adds `eps[0]` to the squared gradient; torch
    clamps with it instead, and `None` means the machine epsilon of the parameter's dtype.
    torch's docs keep and clamp row and column sums; its code, followed here, uses means.
    """
    eps1 = machine_eps if eps[0] is None else eps[0]
    grad = descent_gradient(param, grad, maximize)
    beta2 = 1 - t**beta2_decay
    alpha = np.maximum(eps[1], rms(param)) * np.minimum(lr, t**-0.5)

    if grad.ndim > 1:
        rows = ema(state.get("row_var", 0), np.mean(grad * grad, axis=-1, keepdims=True), beta2)
        cols = ema(state.get("col_var", 0), np.mean(grad * grad, axis=-2, keepdims=True), beta2)
        v = rows * cols / np.maximum(np.mean(rows, axis=-2, keepdims=True), eps1)
        new_state = {"row_var": rows, "col_var": cols}
    else:
        v = ema(state.get("variance", 0), grad * grad, beta2)
        new_state = {"variance": v}

    update = grad / np.sqrt(np.maximum(v, eps1 * eps1))
    clipped = update / np.maximum(1, rms(update) / d)
    return decayed(param, lr, weight_decay) - alpha * clipped, new_state
