"""Record TensorFlow's `ResourceApplyAdam`: MindSpore's rule, but in float64."""

import numpy as np
import tensorflow as tf
from recorder import ADAM_OPTIONS, record


def run(start, schedule, betas, eps, use_nesterov):
    beta1, beta2 = betas
    p, m, v = map(tf.Variable, (start, np.zeros_like(start), np.zeros_like(start)))
    for t, (lr, grad) in enumerate(schedule, 1):
        tf.raw_ops.ResourceApplyAdam(
            var=p.handle,
            m=m.handle,
            v=v.handle,
            beta1_power=np.float64(beta1**t),
            beta2_power=np.float64(beta2**t),
            lr=np.float64(lr),
            beta1=np.float64(beta1),
            beta2=np.float64(beta2),
            epsilon=np.float64(eps),
            grad=grad,
            use_nesterov=use_nesterov,
        )
        yield p.numpy(), {"exp_avg": m.numpy(), "exp_avg_sq": v.numpy()}


if __name__ == "__main__":
    record("tensorflow", ["tensorflow-cpu"], "mindspore_adam", run, ["float64"], ADAM_OPTIONS)
