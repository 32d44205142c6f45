from qhm_reference import qhm

from optimcheck import COUPLED, FOREACH, FORLOOP, ErrorInput, OptimizerInfo

ENTRY = OptimizerInfo(
    "qhm:QHM",
    reference=qhm,
    defaults={"lr": 0.1, "momentum": 0.9, "nu": 0.7, "weight_decay": 0.0, "maximize": False},
    decay=COUPLED,
    axes={
        "lr": [0.1, 0.25],
        "momentum": [0.85, 0.4],
        "nu": [0.7, 0.2],
        "weight_decay": [0.0, 0.3],
        "maximize": [False, True],
    },
    edges=[{"nu": 0.0}, {"nu": 1.0}, {"momentum": 0.0}],
    impls=[FORLOOP, FOREACH],
    error_inputs=[ErrorInput({"lr": -0.1}, match="negative")],
    step_count=None,
)
