"""Record Caffe2's `MomentumSGDUpdate`, with the operators that accumulate and decay for it."""

import numpy as np
from caffe2.python import core, workspace
from recorder import SGD_OPTIONS, record


def apply(operator, inputs, outputs, **arguments):
    workspace.RunOperatorOnce(core.CreateOperator(operator, inputs, outputs, **arguments))


def feed(**blobs):
    for name, value in blobs.items():
        workspace.FeedBlob(name, np.array(value, dtype="float32", ndmin=1))


def run(start, schedule, momentum, nesterov, weight_decay, iter_size, gpu_num, lr_mult):
    workspace.ResetWorkspace()
    feed(p=start, acc=np.zeros_like(start), m=np.zeros_like(start), one=1, decay=weight_decay)
    for t, (lr, grad) in enumerate(schedule, 1):
        feed(lr=lr, grad=grad)
        apply("Add", ["acc", "grad"], ["acc"])
        if t % iter_size == 0:
            apply("Scale", ["acc"], ["d"], scale=1 / (iter_size * gpu_num))
            apply("WeightedSum", ["d", "one", "p", "decay"], ["d"])
            apply("Scale", ["lr"], ["lr"], scale=float(lr_mult))
            apply(
                "MomentumSGDUpdate",
                ["d", "m", "lr", "p"],
                ["d", "m", "p"],
                momentum=momentum,
                nesterov=int(nesterov),
            )
            apply("ConstantFill", ["acc"], ["acc"], value=0.0)
        p, acc, m = workspace.FetchBlobs(["p", "acc", "m"])
        yield p, {"accumulated_grad": acc, "momentum_buffer": m}


if __name__ == "__main__":
    record("caffe2", ["torch"], "caffe2_sgd", run, ["float32"], SGD_OPTIONS)
