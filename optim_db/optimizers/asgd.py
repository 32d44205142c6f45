from reference_impls import asgd

from .. import (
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
    Skip,
    describe_torch_functional,
    negative,
)
from ..budget import ONE_GRAPH, Budget, capturable, copying, lean

ENTRY = OptimizerInfo(
    "torch.optim:ASGD",
    reference=asgd,
    defaults={
        "lr": 1e-2,
        "lambd": 1e-4,
        "alpha": 0.75,
        "t0": 1e6,
        "weight_decay": 0,
        "maximize": False,
    },
    decay=COUPLED,
    axes={
        "lr": [0.1, 0.45],
        "lambd": [2e-2, 0.7],
        "alpha": [0.6, 1.3],
        "t0": [100, 0.5],
        "weight_decay": [0, 0.3],
        "maximize": [False, True],
    },
    edges=[{"lambd": 0.0}, {"alpha": 0.0}, {"t0": 0}],
    impls=[FORLOOP, FOREACH],
    dispatch=Dispatch(functional="torch.optim.asgd:asgd"),
    dtypes=FLOATING + COMPLEX,
    modes=["capturable", "differentiable"],
    tensor_options={"lr": Since("2.5", ["forloop", "foreach"])},
    dtensors=True,
    functional=describe_torch_functional("asgd", "ax", "mu", "eta", "step"),
    features=FEATURES,
    rejects_nan=["lr", "weight_decay", Since("2.15", "lambd"), Since("2.15", "alpha")],
    error_inputs=[*negative("lr", "weight_decay"), *negative("lambd", "alpha", since="2.15")],
    float32_scalars=True,
    skips=[
        Skip("only foreach is capturable", checks=["capturable"], impls=["forloop"], before="2.3")
    ],
    newer_keys=[*SWITCHES, "maximize"],
    budgets=[
        *lean(state=1, temporaries=1),
        *copying("maximize", temporaries=2),
        # Each tensor has an `eta` and a `mu` of its own, on the device.
        Budget(impls=["forloop"], reads=24),
        Budget(impls=["foreach"], reads=8, launches_per_tensor=8),
        Budget(when=["capturable"], reads=0),
        capturable(launches_per_tensor=2),
        *ONE_GRAPH,
    ],
)
