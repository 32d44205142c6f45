from reference_impls import adadelta

from .. import (
    COMPLEX,
    COUPLED,
    FEATURES,
    FLOATING,
    FOREACH,
    FORLOOP,
    SWITCHES,
    Dispatch,
    ErrorInput,
    OptimizerInfo,
    Since,
    describe_torch_functional,
    negative,
    plain_step_count,
)
from ..budget import ONE_GRAPH, copying, lean

ENTRY = OptimizerInfo(
    "torch.optim:Adadelta",
    reference=adadelta,
    defaults={"lr": 1.0, "rho": 0.9, "eps": 1e-6, "weight_decay": 0, "maximize": False},
    decay=COUPLED,
    axes={
        "lr": [0.7, 1.5],
        "rho": [0.8, 0.4],
        "eps": [2e-2, 0.3],
        "weight_decay": [0, 0.35],
        "maximize": [False, True],
    },
    edges=[{"rho": 0.0}, {"rho": 1.0}],
    steps=3,
    impls=[FORLOOP, FOREACH],
    dispatch=Dispatch(functional="torch.optim.adadelta:adadelta"),
    dtypes=FLOATING + COMPLEX,
    modes=[Since("2.4", "capturable"), "differentiable"],
    tensor_options={"lr": Since("2.5", ["forloop", "foreach"])},
    dtensors=True,
    functional=describe_torch_functional("adadelta", "square_avg", "acc_delta", "step"),
    features=FEATURES,
    rejects_nan=["lr", "rho", "eps", "weight_decay"],
    error_inputs=[
        *negative("lr", "rho", "eps", "weight_decay"),
        ErrorInput({"rho": 1.01}),
        plain_step_count(since="2.4"),
    ],
    newer_keys=[*SWITCHES, "maximize"],
    budgets=[
        *lean(state=2, temporaries=2),
        *copying("weight_decay", "maximize", temporaries=3),
        *ONE_GRAPH,
    ],
)
