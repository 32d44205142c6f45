from .common import Array, State, descent_gradient


def sgd(
    param: Array,
    grad: Array,
    state: State,
    *,
    t: int,
    lr: float,
    momentum: float = 0,
    dampening: float = 0,
    nesterov: bool = False,
    weight_decay: float = 0,
    maximize: bool = False,
) -> tuple[Array, State]:
    """SGD with heavy-ball or Nesterov momentum (Sutskever et al., ICML 2013).

    Unlike the paper, torch keeps `lr` out of the buffer, and starts the buffer at the first
    gradient, undampened.
    """
    grad = descent_gradient(param, grad, maximize, weight_decay)
    if not momentum:
        return param - lr * grad, state

    velocity = grad
    if "momentum_buffer" in state:
        velocity = momentum * state["momentum_buffer"] + (1 - dampening) * grad
    direction = grad + momentum * velocity if nesterov else velocity
    return param - lr * direction, {"momentum_buffer": velocity}
