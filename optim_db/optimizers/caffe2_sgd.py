from reference_impls import caffe2_sgd

from .. import (
    COMPLEX,
    FEATURES,
    FLOATING,
    FOREACH,
    FORLOOP,
    Decay,
    Dispatch,
    ErrorInput,
    OptimizerInfo,
    negative,
)
from ..budget import lean
from ..options import Options


def after_averaging(t: int, options: Options) -> float:
    """The decay joins only the gradient that completes a batch, and is not averaged with it."""
    return 0 if t % options["iter_size"] else float(options["iter_size"] * options["gpu_num"])


ENTRY = OptimizerInfo(
    "optimcheck.ports:Caffe2SGD",
    reference=caffe2_sgd,
    defaults={
        "lr": 1e-3,
        "momentum": 0,
        "nesterov": False,
        "weight_decay": 0,
        "iter_size": 1,
        "gpu_num": 1,
        "lr_mult": 1,
        "maximize": False,
    },
    decay=Decay(factor=after_averaging),
    axes={
        "lr": [0.1, 0.25],
        "lr_mult": [1, 1.7],
        ("momentum", "nesterov"): [(0, False), (0.8, False), (0.6, True)],
        ("iter_size", "gpu_num"): [(1, 1), (2, 3)],
        "weight_decay": [0, 0.3],
        "maximize": [False, True],
    },
    edges=[{"momentum": 1.0}, {"iter_size": 3}],
    steps=6,  # with an iter_size of 2, the checkpoint after step 3 is in mid-accumulation
    impls=[FORLOOP, FOREACH],
    dispatch=Dispatch(),
    dtypes=FLOATING + COMPLEX,
    features=FEATURES,
    rejects_nan=["lr", "momentum", "weight_decay", "lr_mult"],
    error_inputs=[
        *negative("lr", "momentum", "weight_decay", "lr_mult"),
        ErrorInput({"iter_size": 0}),
        ErrorInput({"iter_size": 1.5}),
        ErrorInput({"gpu_num": 0}),
    ],
    budgets=lean(state=2),
)
