"""The scheduler that watches a metric."""

from reference_impls import schedules

from .. import ErrorInput, SchedulerInfo
from .decaying import HOME

ENTRY = SchedulerInfo(
    f"{HOME}:ReduceLROnPlateau",
    reference=schedules.reduce_lr_on_plateau,
    axes={
        "mode": ["min", "max"],
        # A quarter is exact, so the metrics can meet it exactly.
        ("threshold", "threshold_mode"): [(0.25, "rel"), (0.25, "abs")],
        "factor": [0.5, 0.7],
        "patience": [0, 1],
        "cooldown": [0, 2],
        "min_lr": [0, 0.01],
        "eps": [1e-8, 0.01],
    },
    accepts=[
        {"factor": 0.0},
        {"threshold": 0.0, "patience": 0},
        {"factor": 0.5, "patience": 0, "eps": 0.025},
        {"factor": 0.01, "patience": 0},
        {"factor": 1 - 1.5e-7, "patience": 0},  # a reduction just above the default eps
        # Every epoch that is no better shows in the lr.
        *(
            {"mode": mode, "threshold_mode": kind, "threshold": 0.25, "patience": 0, "factor": 0.9}
            for mode in ("min", "max")
            for kind in ("rel", "abs")
        ),
    ],
    error_inputs=[
        ErrorInput({"factor": 1.0}),
        ErrorInput({"mode": "mean"}),
        ErrorInput({"threshold_mode": "squared"}),
        ErrorInput({"min_lr": [0.0, 0.0]}),
    ],
    per_group=["min_lr"],
    steps=27,
    step_takes=["metric"],
    loads_in_any_order=True,
    like_torch=True,
)
