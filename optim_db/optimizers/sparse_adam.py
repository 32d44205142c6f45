from reference_impls import sparse_adam

from .. import (
    BAD_BETAS,
    BETA_KEYWORDS,
    FEATURES,
    SOLE_GENERIC,
    ErrorInput,
    OptimizerInfo,
    Since,
    describe_torch_functional,
)
from ..budget import lean

ENTRY = OptimizerInfo(
    "torch.optim:SparseAdam",
    reference=sparse_adam,
    defaults={"lr": 1e-3, "betas": (0.9, 0.999), "eps": 1e-8, "maximize": False},
    axes={
        "lr": [0.1, 0.25],
        "betas": [(0.85, 0.95), (0.35, 0.6)],
        "eps": [1e-2, 0.2],
        "maximize": [False, True],
    },
    edges=[{"betas": (0.0, 0.0)}, {"betas": (0.9, 0.0)}, {"betas": (0.999, 0.9999)}],
    steps=3,
    impls=[SOLE_GENERIC],
    gradients=["sparse"],
    tensor_options={"lr": Since("2.5", ["forloop"])},
    functional=describe_torch_functional(
        "sparse_adam",
        "exp_avg",
        "exp_avg_sq",
        "step",
        keywords=BETA_KEYWORDS,
        caller_increments=["step"],
    ),
    features=FEATURES,
    rejects_nan=["lr", "betas", "eps"],
    error_inputs=[
        ErrorInput({"lr": 0.0}),
        ErrorInput({"eps": 0.0}),
        *BAD_BETAS,
        ErrorInput({}, sparse="parameter"),
    ],
    newer_keys=["maximize"],
    budgets=lean(state=2),
)
