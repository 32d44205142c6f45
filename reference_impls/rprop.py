import numpy as np

from .common import Array, Pair, State, descent_gradient


def rprop(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    etas: Pair,
    step_sizes: Pair,
    maximize: bool = False,
) -> tuple[Array, State]:
    """Rprop (Riedmiller and Braun, 1993) in the iRprop- form (Igel and Huesken, 2000).

    `lr` is only the initial step size. torch's docs clamp a step size when it grows or
    shrinks; its code, followed here, clamps on every step, the first included.
    """
    shrink, grow = etas
    grad = descent_gradient(param, grad, maximize)
    agreement = grad * state.get("prev", 0)

    factor = np.where(agreement > 0, grow, np.where(agreement < 0, shrink, 1))
    size = np.clip(state.get("step_size", lr) * factor, *step_sizes)
    grad = np.where(agreement < 0, 0, grad)  # after an overshoot, sit out one step
    return param - np.sign(grad) * size, {"prev": grad, "step_size": size}
