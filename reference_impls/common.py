"""The pieces that several update rules share."""

from typing import Any

import numpy as np

# A NumPy array, or one of the harness's stand-ins that also track rounding error.
type Array = Any
type State = dict[str, Any]
type Pair = tuple[float, float]


def ema(average: Array, value: Array, beta: float) -> Array:
    """The moving average `beta * average + (1 - beta) * value`.

    An optimizer may compute it as written or as a `lerp`, and the two round differently.
    An array that tracks rounding error takes over, so that its bound admits both.
    """
    if hasattr(value, "averaged_into") and not getattr(beta, "ndim", 0):
        return value.averaged_into(average, beta)
    return beta * average + (1 - beta) * value


def computed_in(dtype: str, x: Array) -> Array:
    """Say that an optimizer continues from `x` in `dtype`. Only the tolerance changes."""
    return x.computed_in(dtype) if hasattr(x, "computed_in") else x


def rms(x: Array) -> Array:
    return np.sqrt(np.mean(x * x))


def descent_gradient(param: Array, grad: Array, maximize: bool, weight_decay: float = 0) -> Array:
    """The gradient of what is minimised: the loss or its negation, plus an L2 penalty."""
    grad = -grad if maximize else grad
    return grad + weight_decay * param if weight_decay else grad


def decayed(param: Array, lr: float, weight_decay: float) -> Array:
    """Decoupled weight decay (Loshchilov and Hutter, arXiv:1711.05101)."""
    return param * (1 - lr * weight_decay) if weight_decay else param


def regularized(
    param: Array, grad: Array, lr: float, weight_decay: float, decoupled: bool, maximize: bool
) -> tuple[Array, Array]:
    """The parameter and gradient, for a rule that offers both kinds of weight decay."""
    if decoupled:
        return decayed(param, lr, weight_decay), descent_gradient(param, grad, maximize)
    return param, descent_gradient(param, grad, maximize, weight_decay)


def running_maximum(state: State, name: str, value: Array, amsgrad: bool) -> tuple[Array, State]:
    """AMSGrad (Reddi et al., arXiv:1904.09237): the largest value so far, and the state for it."""
    if not amsgrad:
        return value, {}
    largest = np.maximum(state.get(name, 0), value)
    return largest, {name: largest}


def rectifier(beta2: float, t: int) -> tuple[Array, Array]:
    """RAdam's length `rho` of the average, and its factor, which is undefined until `rho` > 4."""
    rho_inf = 2 / (1 - beta2) - 1
    rho = rho_inf - 2 * t * beta2**t / (1 - beta2**t)
    with np.errstate(invalid="ignore", divide="ignore"):
        r = np.sqrt(np.divide((rho - 4) * (rho - 2) * rho_inf, (rho_inf - 4) * (rho_inf - 2) * rho))
    return rho, r


def with_caution(update: Array, grad: Array, scale: str | None = "mean") -> Array:
    """The elements of an update that agree with the gradient (Liang et al., arXiv:2411.16085).

    They make up for the others: by the "mean" of the mask, as in the authors' code; by its "count"
    plus one, as in the paper's listing; or not at all.
    """
    mask = np.where(update * grad > 0, 1.0, 0.0)
    if scale == "mean":
        mask = mask / np.maximum(np.mean(mask), 1e-3)
    elif scale == "count":
        mask = mask * grad.size / (np.sum(mask) + 1)
    return mask * update


def centralized(x: Array) -> Array:
    """Without the mean of each row."""
    return x - np.mean(x, axis=tuple(range(1, x.ndim)), keepdims=True)
