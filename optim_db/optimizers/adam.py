from dataclasses import replace

from reference_impls import adam

from .. import (
    BAD_BETAS,
    BETA_KEYWORDS,
    COMPLEX,
    FEATURES,
    FLOATING,
    FOREACH,
    FORLOOP,
    SWITCHES,
    AsTensor,
    Decay,
    Dispatch,
    ErrorInput,
    OptimizerInfo,
    Since,
    describe_torch_functional,
    fused,
    negative,
    plain_step_count,
)
from ..budget import ONE_GRAPH, Budget, capturable, lean

# The CUDA kernel takes bfloat16 moments from 2.12 on, and the docstrings say so from 2.15 on.
FUSED = replace(fused(cuda="2.0", cpu="2.4", mps="2.5", xpu="2.6"), bfloat16_state={"cuda": "2.15"})

ENTRY = OptimizerInfo(
    "torch.optim:Adam",
    reference=adam,
    defaults={
        "lr": 1e-3,
        "betas": (0.9, 0.999),
        "eps": 1e-8,
        "amsgrad": False,
        "weight_decay": 0,
        "decoupled_weight_decay": Since("2.7", False),
        "maximize": False,
    },
    decay=Decay(decoupled="decoupled_weight_decay"),
    axes={
        "lr": [0.1, 0.25],
        "betas": [(0.85, 0.95), (0.35, 0.6)],
        "eps": [1e-2, 0.2],
        "amsgrad": [False, True],
        ("weight_decay", "decoupled_weight_decay"): [(0, False), (0.3, True), (0.4, False)],
        "maximize": [False, True],
    },
    edges=[{"betas": (0.0, 0.0)}, {"betas": (0.9, 0.0)}, {"betas": (0.999, 0.9999)}, {"eps": 0.0}],
    steps=3,
    impls=[FORLOOP, FOREACH, FUSED],
    dispatch=Dispatch(
        functional="torch.optim.adam:adam", forloop_when=[{"fused": False}, {"lr": AsTensor(0.1)}]
    ),
    dtypes=FLOATING + COMPLEX,
    modes=["capturable", "differentiable"],
    differentiable_options=[Since("2.7", name) for name in ("lr", "betas", "weight_decay")],
    tensor_options={"lr": ["forloop", "fused"], "betas": Since("2.6", ["forloop", "fused"])},
    dtensors=True,
    functional=describe_torch_functional(
        "adam", "exp_avg", "exp_avg_sq", "max_exp_avg_sq", "step", keywords=BETA_KEYWORDS
    ),
    features=FEATURES,
    rejects_nan=["lr", "betas", "eps", "weight_decay"],
    error_inputs=[
        *negative("lr", "eps", "weight_decay"),
        *BAD_BETAS,
        ErrorInput({"lr": AsTensor(0.1)}, impls=["foreach"]),
        ErrorInput({"betas": AsTensor((0.9, 0.99))}, impls=["foreach"], since="2.6"),
        ErrorInput({"betas": (0.9, AsTensor(0.99))}, since="2.6"),
        ErrorInput({"betas": (AsTensor(0.9), 0.99)}, since="2.6"),
        plain_step_count(),
    ],
    newer_keys=[*SWITCHES, "maximize", "amsgrad", "decoupled_weight_decay"],
    budgets=[
        *lean(state=2, temporaries=1),
        Budget(when=["amsgrad"], state=3),
        capturable(launches_per_tensor=2),
        *ONE_GRAPH,
    ],
)
