from reference_impls import muon

from .. import (
    DECOUPLED,
    FEATURES,
    SOLE_GENERIC,
    ErrorInput,
    OptimizerInfo,
    Since,
    describe_torch_functional,
    negative,
)
from ..budget import ONE_GRAPH, lean

ENTRY = OptimizerInfo(
    "torch.optim:Muon",
    since="2.9",
    reference=muon,
    defaults={
        "lr": 1e-3,
        "momentum": 0.95,
        "nesterov": True,
        "ns_coefficients": (3.4445, -4.775, 2.0315),
        "ns_steps": 5,
        "eps": 1e-7,
        "adjust_lr_fn": None,
        "weight_decay": 0.1,
    },
    decay=DECOUPLED,
    coupling="tensor",
    axes={
        "momentum": [0.8, 0.4],
        "nesterov": [False, True],
        # The iteration amplifies rounding, so few steps of it show the smallest faults.
        ("ns_steps", "ns_coefficients", "eps"): [
            (1, (3.4445, -4.775, 2.0315), 1e-3),
            (2, (1.9, -1.3, 0.4), 6.0),
        ],
        "lr": [0.2, 0.5],
        "adjust_lr_fn": [None, "original", Since("2.14", "spectral_unclamped"), "match_rms_adamw"],
        "weight_decay": [0, 0.3],
    },
    edges=[{"momentum": 0.0}, {"ns_steps": 0}],
    steps=3,
    impls=[SOLE_GENERIC],
    ndim=2,
    tensor_options={"lr": Since("2.5", ["forloop"])},
    dtensors=True,
    functional=describe_torch_functional("muon", "momentum_buffer", kwargs={"has_complex": False}),
    features=FEATURES,
    rejects_nan=["lr", "momentum", "weight_decay"],
    error_inputs=[
        *negative("lr", "momentum", "weight_decay"),
        ErrorInput({"adjust_lr_fn": "unknown"}),
        ErrorInput({"ns_steps": 100}),
        ErrorInput({"ns_coefficients": (1.5, -0.5)}, match="(?i)coefficients"),
        ErrorInput({}, shape=(3,)),
        ErrorInput({}, shape=(2, 3, 4)),
    ],
    step_count=None,
    tolerance="spread",
    budgets=[*lean(state=1), *ONE_GRAPH],
)
