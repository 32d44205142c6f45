"""Record optax's `MultiSteps` around decay, rate and momentum: Caffe2's rule, but in float64."""

import jax
import numpy as np
import optax
from recorder import SGD_OPTIONS, record


def run(start, schedule, momentum, nesterov, weight_decay, iter_size, gpu_num, lr_mult):
    def optimizer(lr):
        inner = optax.named_chain(
            ("average", optax.scale(1 / gpu_num)),
            ("decay", optax.add_decayed_weights(weight_decay)),
            ("rate", optax.scale(lr * lr_mult)),
            ("momentum", optax.trace(momentum, nesterov)),
            ("descend", optax.scale(-1)),
        )
        # The accumulator is float32 unless told otherwise.
        return optax.MultiSteps(inner, iter_size, accumulator_dtype="float64")

    p = jax.numpy.asarray(start)
    state = optimizer(0).init(p)
    for lr, grad in schedule:
        updates, state = optimizer(lr).update(jax.numpy.asarray(grad), state, p)
        p = optax.apply_updates(p, updates)
        # optax accumulates a mean where Caffe2 has a sum, so that part of the state is left out.
        m = state.inner_opt_state["momentum"].trace
        yield np.asarray(p), {"momentum_buffer": np.asarray(m)}


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    record("optax", ["optax", "jax"], "caffe2_sgd", run, ["float64"], SGD_OPTIONS)
