from reference_impls import adagrad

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
    fused,
    negative,
    plain_step_count,
)
from ..budget import ONE_GRAPH, lean

ENTRY = OptimizerInfo(
    "torch.optim:Adagrad",
    reference=adagrad,
    defaults={
        "lr": 1e-2,
        "lr_decay": 0,
        "initial_accumulator_value": 0,
        "eps": 1e-10,
        "weight_decay": 0,
        "maximize": False,
    },
    decay=COUPLED,
    axes={
        "lr": [0.1, 0.25],
        "lr_decay": [0, 0.15],
        "initial_accumulator_value": [0, 0.6],
        "eps": [1e-2, 0.2],
        "weight_decay": [0, 0.3],
        "maximize": [False, True],
    },
    edges=[{"eps": 0.0}],
    steps=3,
    impls=[FORLOOP, FOREACH, fused(cpu="2.4", cuda="2.12", xpu="2.14")],
    dispatch=Dispatch(functional="torch.optim.adagrad:adagrad", forloop_when=[{"fused": False}]),
    dtypes=FLOATING + COMPLEX,
    gradients=["dense", "sparse"],
    sparse_options={"weight_decay": 0},
    modes=["differentiable"],
    tensor_options={"lr": Since("2.5", ["forloop", "foreach", "fused"])},
    dtensors=True,
    functional=describe_torch_functional(
        "adagrad", "sum", "step", keywords={"initial_accumulator_value": []}
    ),
    features=FEATURES,
    rejects_nan=["lr", "lr_decay", "initial_accumulator_value", "eps", "weight_decay"],
    error_inputs=[
        *negative("lr", "lr_decay", "initial_accumulator_value", "eps", "weight_decay"),
        ErrorInput({}, RuntimeError, match="support sparse", sparse="gradient", impls=["fused"]),
        ErrorInput({"weight_decay": 0.1}, RuntimeError, match="sparse grad", sparse="gradient"),
        plain_step_count(),
    ],
    newer_keys=[*SWITCHES, "maximize"],
    budgets=[*lean(state=1, temporaries=2), *ONE_GRAPH],
)
