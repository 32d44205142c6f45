from reference_impls import nadam

from .. import (
    BAD_BETAS,
    BETA_KEYWORDS,
    COMPLEX,
    FEATURES,
    FLOATING,
    FOREACH,
    FORLOOP,
    SWITCHES,
    Decay,
    Dispatch,
    ErrorInput,
    OptimizerInfo,
    Since,
    describe_torch_functional,
    negative,
    plain_step_count,
)
from ..budget import ONE_GRAPH, capturable, copying, lean

ENTRY = OptimizerInfo(
    "torch.optim:NAdam",
    reference=nadam,
    defaults={
        "lr": 2e-3,
        "betas": (0.9, 0.999),
        "eps": 1e-8,
        "momentum_decay": 4e-3,
        "weight_decay": 0,
        "decoupled_weight_decay": False,
        "maximize": Since("2.4", False),
    },
    decay=Decay(decoupled="decoupled_weight_decay"),
    axes={
        "lr": [0.1, 0.25],
        "betas": [(0.85, 0.95), (0.35, 0.6)],
        "eps": [1e-2, 0.2],
        "momentum_decay": [5e-2, 7.0],
        ("weight_decay", "decoupled_weight_decay"): [(0, False), (0.3, True), (0.4, False)],
        "maximize": [False, True],
    },
    edges=[
        {"betas": (0.0, 0.0)},
        {"betas": (0.9, 0.0)},
        {"betas": (0.999, 0.9999)},
        {"eps": 0.0},
        {"momentum_decay": 0.0},
    ],
    steps=3,
    impls=[FORLOOP, FOREACH],
    dispatch=Dispatch(functional="torch.optim.nadam:nadam"),
    dtypes=FLOATING + COMPLEX,
    modes=["capturable", "differentiable"],
    tensor_options={"lr": Since("2.5", ["forloop", "foreach"])},
    dtensors=True,
    functional=describe_torch_functional(
        "nadam", "exp_avg", "exp_avg_sq", "mu_product", "step", keywords=BETA_KEYWORDS
    ),
    features=FEATURES,
    rejects_nan=["lr", "betas", "eps", "weight_decay", "momentum_decay"],
    error_inputs=[
        *negative("lr", "eps", "momentum_decay", "weight_decay"),
        *BAD_BETAS,
        plain_step_count(),
        ErrorInput({}, RuntimeError, match="mu_product", state={"mu_product": 1.0}),
    ],
    float32_scalars=True,
    newer_keys=[*SWITCHES, "maximize", "decoupled_weight_decay"],
    budgets=[
        *lean(state=2, temporaries=1),
        *copying("weight_decay", "maximize", temporaries=2),
        capturable(temporaries=2, launches_per_tensor=3),
        *ONE_GRAPH,
    ],
)
