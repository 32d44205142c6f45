from reference_impls import adafactor

from .. import (
    DECOUPLED,
    FEATURES,
    FOREACH,
    FORLOOP,
    Dispatch,
    ErrorInput,
    OptimizerInfo,
    Since,
    describe_torch_functional,
    negative,
    plain_step_count,
)
from ..budget import Budget, copying, lean

ENTRY = OptimizerInfo(
    "torch.optim:Adafactor",
    since="2.5",
    reference=adafactor,
    defaults={
        "lr": 1e-2,
        "beta2_decay": -0.8,
        "eps": (None, 1e-3),
        "d": 1.0,
        "weight_decay": 0,
        "maximize": False,
    },
    decay=DECOUPLED,
    coupling="tensor",
    axes={
        "lr": [0.2, 0.65],  # the larger is capped by 1 / sqrt(t) from step 3 on
        "beta2_decay": [-0.6, -1.3],
        "eps": [(None, 1e-2), (0.45, 1.5)],
        "d": [1.0, 1.2],
        "weight_decay": [0, 0.3],
        "maximize": [False, True],
    },
    edges=[{"beta2_decay": 0.0}, {"eps": (None, 0.0)}, {"eps": (0.0, 1e-2)}],
    impls=[FORLOOP, FOREACH],
    dispatch=Dispatch(functional="torch.optim._adafactor:adafactor", foreach_by_default=False),
    tensor_options={"lr": Since("2.5", ["forloop", "foreach"])},
    dtensors=True,
    functional=describe_torch_functional(
        "adafactor", "row_var", "col_var", "variance", "step", keywords={"eps": ["eps1", "eps2"]}
    ),
    features=FEATURES,
    rejects_nan=["lr", "beta2_decay", "eps", "d", "weight_decay"],
    error_inputs=[
        *negative("lr", "weight_decay"),
        ErrorInput({"beta2_decay": 0.01}),
        ErrorInput({"eps": (-0.01, 1e-3)}),
        ErrorInput({"eps": (None, -0.01)}),
        ErrorInput({"d": 0.99}),
        plain_step_count(),
    ],
    newer_keys=["foreach"],
    budgets=[
        *lean(state=0.1, temporaries=1),
        *copying("maximize", temporaries=2),
        # It reads two norms of each tensor, and multiplies out each tensor's factors.
        Budget(reads=16, recompiles=0),
        Budget(impls=["foreach"], launches_per_tensor=9),
    ],
)
