from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def run():
    """Step a reference once for each gradient. `lr` may be a list, with one rate for each step.

    The result has the parameter after every step (`params`), and the last `param` and `state`.
    """

    def run(reference, start, grads, *, lr, **options):
        param, state, params = np.array(start, dtype=float), {}, []
        rates = np.broadcast_to(lr, len(grads))
        for t, (grad, rate) in enumerate(zip(grads, rates, strict=True), 1):
            grad = np.array(grad, dtype=float)
            param, state = reference(param, grad, state, t=t, lr=float(rate), **options)
            params.append(param)
        return SimpleNamespace(params=np.array(params), param=param, state=state)

    return run
