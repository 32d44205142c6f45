from dataclasses import replace

from reference_impls import mindspore_adam

from .. import BAD_BETAS, FEATURES, FOREACH, FORLOOP, Dispatch, OptimizerInfo, negative
from ..budget import Budget, copying, lean

ENTRY = OptimizerInfo(
    "optimcheck.ports:MindSporeAdam",
    reference=mindspore_adam,
    defaults={
        "lr": 1e-3,
        "betas": (0.9, 0.999),
        "eps": 1e-8,
        "use_nesterov": False,
        "maximize": False,
    },
    # Only a large eps tells this rule from torch's.
    axes={
        "lr": [0.1, 0.25],
        "betas": [(0.85, 0.95), (0.35, 0.6)],
        "eps": [1e-2, 0.2],
        "use_nesterov": [False, True],
        "maximize": [False, True],
    },
    edges=[{"betas": (0.0, 0.0)}, {"betas": (0.999, 0.9999)}, {"eps": 0.0}],
    steps=3,
    impls=[replace(impl, rounds_once=True) for impl in (FORLOOP, FOREACH)],
    dispatch=Dispatch(),
    dtypes=["float16", "float32"],
    features=FEATURES,
    rejects_nan=["lr", "betas", "eps"],
    error_inputs=[*negative("lr", "eps"), *BAD_BETAS],
    budgets=[
        *lean(state=2, temporaries=1),
        *copying("use_nesterov", "maximize", temporaries=2),
        Budget(impls=["foreach"], when=["use_nesterov", "maximize"], temporaries=3),
    ],
)
