from reference_impls import rmsprop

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
from ..budget import ONE_GRAPH, Budget, copying, lean

ENTRY = OptimizerInfo(
    "torch.optim:RMSprop",
    reference=rmsprop,
    defaults={
        "lr": 1e-2,
        "alpha": 0.99,
        "eps": 1e-8,
        "momentum": 0,
        "centered": False,
        "weight_decay": 0,
        "maximize": False,
    },
    decay=COUPLED,
    axes={
        "lr": [0.1, 0.25],
        "alpha": [0.9, 0.65],
        "eps": [1e-2, 0.2],
        "momentum": [0, 0.55],
        "centered": [False, True],
        "weight_decay": [0, 0.3],
        "maximize": [False, True],
    },
    edges=[{"alpha": 0.0}, {"alpha": 1.0}, {"eps": 0.0}],
    steps=3,
    impls=[FORLOOP, FOREACH],
    dispatch=Dispatch(functional="torch.optim.rmsprop:rmsprop"),
    dtypes=FLOATING + COMPLEX,
    modes=[Since("2.4", "capturable"), "differentiable"],
    tensor_options={"lr": Since("2.5", ["forloop", "foreach"])},
    dtensors=True,
    functional=describe_torch_functional(
        "rmsprop", "square_avg", "grad_avg", "momentum_buffer", "step"
    ),
    features=FEATURES,
    rejects_nan=["lr", "alpha", "eps", "momentum", "weight_decay"],
    error_inputs=[
        *negative("lr", "alpha", "eps", "momentum", "weight_decay"),
        ErrorInput({"alpha": 1.01}, since="2.16"),
        plain_step_count(since="2.4"),
    ],
    newer_keys=[*SWITCHES, "maximize", "momentum", "centered"],
    budgets=[
        *lean(state=1, temporaries=1),
        *copying("weight_decay", "maximize", temporaries=2),
        Budget(when=["momentum"], state=2),
        Budget(when=["centered"], state=2),
        Budget(when=["momentum", "centered"], state=3),
        *ONE_GRAPH,
    ],
)
