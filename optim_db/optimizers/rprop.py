from reference_impls import rprop

from .. import (
    COMPLEX,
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
from ..budget import ONE_GRAPH, Budget, capturable, lean

ENTRY = OptimizerInfo(
    "torch.optim:Rprop",
    reference=rprop,
    defaults={"lr": 1e-2, "etas": (0.5, 1.2), "step_sizes": (1e-6, 50), "maximize": False},
    axes={
        "lr": [0.1, 0.45],
        "etas": [(0.7, 1.1), (0.3, 1.6)],
        "step_sizes": [(1e-3, 5.0), (6e-2, 0.35)],
        "maximize": [False, True],
    },
    edges=[{"etas": (0.999, 1.001)}, {"step_sizes": (0.2, 0.2)}],
    impls=[FORLOOP, FOREACH],
    dispatch=Dispatch(functional="torch.optim.rprop:rprop"),
    dtypes=FLOATING + COMPLEX,
    modes=[Since("2.4", "capturable"), "differentiable"],
    tensor_options={"lr": Since("2.5", ["forloop", "foreach"])},
    dtensors=True,
    functional=describe_torch_functional(
        "rprop",
        "prev",
        "step_size",
        "step",
        keywords={
            "lr": [],
            "etas": ["etaminus", "etaplus"],
            "step_sizes": ["step_size_min", "step_size_max"],
        },
    ),
    features=FEATURES,
    rejects_nan=["lr", "etas", Since("2.16", "step_sizes")],
    error_inputs=[
        *negative("lr"),
        ErrorInput({"etas": (0.0, 1.2)}),
        ErrorInput({"etas": (1.0, 1.2)}),
        ErrorInput({"etas": (0.5, 1.0)}),
        ErrorInput({"step_sizes": (2.0, 1.0)}, since="2.16"),
        plain_step_count(since="2.4"),
        ErrorInput({"step_sizes": (-0.01, 1.0)}, since="2.16", inherited=False),
    ],
    newer_keys=[*SWITCHES, "maximize"],
    budgets=[
        *lean(state=2, temporaries=1.2),
        # It applies masks, one tensor at a time.
        Budget(impls=["foreach"], launches_per_tensor=11),
        Budget(impls=["foreach"], since="2.16", launches_per_tensor=10),
        capturable(launches_per_tensor=14),
        *ONE_GRAPH,
    ],
)
