"""Record MindSpore's `ops.Adam` on the CPU."""

import mindspore as ms
import numpy as np
from recorder import ADAM_OPTIONS, record


def run(start, schedule, betas, eps, use_nesterov):
    beta1, beta2 = betas
    adam = ms.ops.Adam(use_nesterov=use_nesterov)
    p, m, v = map(ms.Parameter, map(ms.Tensor, (start, np.zeros_like(start), np.zeros_like(start))))
    for t, (lr, grad) in enumerate(schedule, 1):
        scalars = (ms.Tensor(x, ms.float32) for x in (beta1**t, beta2**t, lr, beta1, beta2, eps))
        adam(p, m, v, *scalars, ms.Tensor(grad))
        yield p.asnumpy(), {"exp_avg": m.asnumpy(), "exp_avg_sq": v.asnumpy()}


if __name__ == "__main__":
    ms.set_device("CPU")
    record("mindspore", ["mindspore"], "mindspore_adam", run, ["float32", "float16"], ADAM_OPTIONS)
