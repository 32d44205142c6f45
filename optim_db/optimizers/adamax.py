from reference_impls import adamax

from .. import (
    BAD_BETAS,
    BETA_KEYWORDS,
    COMPLEX,
    COUPLED,
    FEATURES,
    FLOATING,
    FOREACH,
    FORLOOP,
    SWITCHES,
    Dispatch,
    OptimizerInfo,
    Since,
    describe_torch_functional,
    negative,
    plain_step_count,
)
from ..budget import ONE_GRAPH, Budget, capturable, lean

ENTRY = OptimizerInfo(
    "torch.optim:Adamax",
    reference=adamax,
    defaults={"lr": 2e-3, "betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0, "maximize": False},
    decay=COUPLED,
    axes={
        "lr": [0.1, 0.25],
        "betas": [(0.85, 0.95), (0.35, 0.6)],
        "eps": [1e-2, 0.2],
        "weight_decay": [0, 0.3],
        "maximize": [False, True],
    },
    edges=[{"betas": (0.0, 0.0)}, {"betas": (0.9, 0.0)}, {"betas": (0.999, 0.9999)}, {"eps": 0.0}],
    steps=3,
    impls=[FORLOOP, FOREACH],
    dispatch=Dispatch(functional="torch.optim.adamax:adamax"),
    dtypes=FLOATING + COMPLEX,
    modes=[Since("2.3", "capturable"), "differentiable"],
    tensor_options={"lr": Since("2.5", ["forloop", "foreach"])},
    dtensors=True,
    functional=describe_torch_functional(
        "adamax", "exp_avg", "exp_inf", "step", keywords=BETA_KEYWORDS
    ),
    features=FEATURES,
    rejects_nan=["lr", "betas", "eps", "weight_decay"],
    error_inputs=[*negative("lr", "eps", "weight_decay"), *BAD_BETAS, plain_step_count()],
    newer_keys=[*SWITCHES, "maximize"],
    budgets=[
        *lean(state=2, temporaries=1),
        Budget(impls=["foreach"], before="2.3", temporaries=1.65, launches_per_tensor=5),
        capturable(temporaries=2, launches_per_tensor=1),
        *ONE_GRAPH,
    ],
)
