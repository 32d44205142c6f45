from reference_impls import radam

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
    OptimizerInfo,
    Since,
    describe_torch_functional,
    negative,
    plain_step_count,
)
from ..budget import ONE_GRAPH, capturable, lean

ENTRY = OptimizerInfo(
    "torch.optim:RAdam",
    reference=radam,
    defaults={
        "lr": 1e-3,
        "betas": (0.9, 0.999),
        "eps": 1e-8,
        "weight_decay": 0,
        "decoupled_weight_decay": False,
        "maximize": Since("2.4", False),
    },
    decay=Decay(decoupled="decoupled_weight_decay"),
    axes={
        "lr": [0.1, 0.25],
        "betas": [(0.85, 0.95), (0.35, 0.88)],
        "eps": [1e-2, 0.2],
        ("weight_decay", "decoupled_weight_decay"): [(0, False), (0.3, True), (0.4, False)],
        "maximize": [False, True],
    },
    edges=[{"betas": (0.0, 0.0)}, {"betas": (0.9, 0.0)}, {"betas": (0.999, 0.9999)}, {"eps": 0.0}],
    steps=6,  # the rectifier starts on step 6
    impls=[FORLOOP, FOREACH],
    dispatch=Dispatch(functional="torch.optim.radam:radam"),
    dtypes=FLOATING + COMPLEX,
    modes=[Since("2.3", "capturable"), "differentiable"],
    tensor_options={"lr": Since("2.5", ["forloop", "foreach"])},
    dtensors=True,
    functional=describe_torch_functional(
        "radam", "exp_avg", "exp_avg_sq", "step", keywords=BETA_KEYWORDS
    ),
    features=FEATURES,
    rejects_nan=["lr", "betas", "eps", "weight_decay"],
    error_inputs=[*negative("lr", "eps", "weight_decay"), *BAD_BETAS, plain_step_count()],
    newer_keys=[*SWITCHES, "maximize", "decoupled_weight_decay"],
    budgets=[*lean(state=2, temporaries=1), capturable(launches_per_tensor=6), *ONE_GRAPH],
)
