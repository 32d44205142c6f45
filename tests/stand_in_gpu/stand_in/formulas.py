"""One step of each fused optimizer on NumPy arrays, in the precision that CUDA's kernels use.

Arrays come in float32, or float64 if the parameter is. Each function takes the parameter, its
gradient and its state, and returns the new parameter and state. The gradient is already unscaled,
and negated under `maximize`.
"""

import numpy as np


def adam(param, grad, state, *, step, lr, beta1, beta2, weight_decay, eps, decoupled, mixed):
    real = param.dtype.type
    # Only the kernel for bfloat16 state works out the corrections in float64.
    precise = np.float64 if mixed else real
    correction1 = real(precise(1) - precise(beta1) ** precise(step))
    root_of_correction2 = real(np.sqrt(precise(1) - precise(beta2) ** precise(step)))
    lr, weight_decay = real(lr), real(weight_decay)

    if weight_decay and decoupled:
        param = param - lr * weight_decay * param
    elif weight_decay:
        grad = grad + param * weight_decay
    mean = _moving_average(state[0], grad, real(beta1))
    square = _moving_average(state[1], grad * grad, real(beta2))
    state = [mean, square, *(np.where(peak < square, square, peak) for peak in state[2:])]
    denominator = np.sqrt(state[-1]) / root_of_correction2 + real(eps)
    return param - lr / correction1 * mean / denominator, state


def sgd(param, grad, state, *, lr, weight_decay, momentum, dampening, nesterov, is_first_step):
    real = param.dtype.type
    if weight_decay:
        grad = grad + real(weight_decay) * param
    if state:
        velocity = grad
        if not is_first_step:
            velocity = real(momentum) * state[0] + (real(1) - real(dampening)) * grad
        grad = grad + real(momentum) * velocity if nesterov else velocity
        state = [velocity]
    return param - real(lr) * grad, state


def adagrad(param, grad, state, *, step, lr, lr_decay, weight_decay, eps):
    """Unlike the others it keeps its options in float64, which widens all that they touch."""
    if weight_decay:
        grad = (grad + _wide(param) * weight_decay).astype(param.dtype)
    total = state[0] + grad * grad
    rate = np.float64(lr) / (1 + (step - 1) * lr_decay)
    update = rate * _wide(grad) / (_wide(np.sqrt(total)) + eps)
    return (param - update).astype(param.dtype), [total]


def _moving_average(old, new, beta):
    return _fused_multiply_add(beta, old, _fused_multiply_add(-beta, new, new))


def _fused_multiply_add(factor, array, addend):
    """`factor * array + addend` in a wider type, so that the product is not rounded first."""
    wider = np.float64 if array.dtype == np.float32 else np.longdouble
    return (wider(factor) * array.astype(wider) + addend).astype(array.dtype)


def _wide(array):
    return array.astype(np.float64)
