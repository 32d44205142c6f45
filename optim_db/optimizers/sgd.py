from reference_impls import sgd

from .. import (
    COMPLEX,
    COUPLED,
    FLOATING,
    FOREACH,
    FORLOOP,
    SWITCHES,
    Dispatch,
    ErrorInput,
    OptimizerInfo,
    Since,
    fused,
    negative,
)
from ..budget import ONE_GRAPH, Budget, copying, lean

ENTRY = OptimizerInfo(
    "torch.optim:SGD",
    reference=sgd,
    defaults={
        "lr": 1e-3,
        "momentum": 0,
        "dampening": 0,
        "nesterov": False,
        "weight_decay": 0,
        "maximize": False,
    },
    decay=COUPLED,
    axes={
        "lr": [0.1, 0.25],
        ("momentum", "dampening", "nesterov"): [(0, 0, False), (0.6, 0, True), (0.8, 0.35, False)],
        "weight_decay": [0, 0.3],
        "maximize": [False, True],
    },
    edges=[{"momentum": 1.0, "dampening": 1.0}, {"momentum": 0, "dampening": 0.5}],
    steps=3,
    impls=[FORLOOP, FOREACH, fused(cuda="2.3", cpu="2.4", mps="2.5", xpu="2.6")],
    dispatch=Dispatch(
        functional="torch.optim.sgd:sgd",
        forloop_when=[{"fused": False}],
        differentiable_foreach=True,
    ),
    dtypes=FLOATING + COMPLEX,
    gradients=["dense", "sparse"],
    sparse_options={"weight_decay": 0},
    modes=["differentiable"],
    differentiable_options=[Since("2.7", "lr"), Since("2.7", "weight_decay")],
    tensor_options={"lr": Since("2.5", ["forloop", "foreach", "fused"])},
    dtensors=True,
    error_inputs=[
        *negative("lr", "momentum", "weight_decay"),
        ErrorInput({"nesterov": True}),
        ErrorInput({"nesterov": True, "momentum": 0.9, "dampening": 0.1}),
        ErrorInput({"dampening": 1.01}, since="2.16"),
        ErrorInput({}, RuntimeError, match="support sparse", sparse="gradient", impls=["fused"]),
    ],
    step_count=None,
    newer_keys=[*SWITCHES, "maximize", "nesterov"],
    budgets=[
        *lean(state=0),
        *copying("weight_decay", "maximize", temporaries=1),
        Budget(when=["momentum"], state=1),
        *ONE_GRAPH,
    ],
)
