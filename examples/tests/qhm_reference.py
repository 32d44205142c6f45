from optimcheck import ema


def qhm(param, grad, state, *, t, lr, momentum, nu, weight_decay, maximize):
    """One step of one parameter, in NumPy, written from the formula and not from the class."""
    grad = (-grad if maximize else grad) + weight_decay * param
    average = ema(state.get("average", 0), grad, momentum)
    return param - lr * ema(average, grad, nu), {"average": average}
