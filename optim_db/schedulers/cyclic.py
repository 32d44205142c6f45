"""Schedulers whose rate rises and falls."""

from reference_impls import schedules

from .. import ErrorInput, SchedulerInfo, Source
from .decaying import HOME

SHRINKING = Source("lambda x: 0.9 / (1 + x)")
IN_EPOCHS = {"total_steps": None, "epochs": 2, "steps_per_epoch": 5}

WARM_RESTARTS = SchedulerInfo(
    f"{HOME}:CosineAnnealingWarmRestarts",
    reference=schedules.cosine_annealing_warm_restarts,
    kwargs={"T_0": 4},
    axes={"T_0": [4, 2], "T_mult": [1, 2, 3], "eta_min": [0.005, 0.02]},
    accepts=[{"T_0": 1}, {"T_0": 1, "T_mult": 2}, {"eta_min": 0}],
    error_inputs=[
        *(ErrorInput({"T_0": period}) for period in (0, 2.5)),
        *(ErrorInput({"T_mult": factor}) for factor in (0, 1.5)),
        ErrorInput({"eta_min": "0"}),
    ],
    jumps=[9, 1, 4, 2, 6.5, 0.25, 0, 30],
    like_torch=True,
)
CYCLIC = SchedulerInfo(
    f"{HOME}:CyclicLR",
    reference=schedules.cyclic_lr,
    kwargs={"base_lr": 0.02, "max_lr": 0.3},
    axes={
        ("step_size_up", "step_size_down"): [(2, None), (1, 4), (3, 2)],
        ("mode", "gamma", "scale_fn", "scale_mode"): [
            ("triangular", 0.9, None, "iterations"),
            ("triangular2", 0.9, None, "iterations"),
            ("exp_range", 0.9, None, "cycle"),
            ("custom", 1.0, SHRINKING, "iterations"),
            ("triangular2", 1.0, SHRINKING, "cycle"),
        ],
        "cycle_momentum": [False, True],
        ("base_momentum", "max_momentum"): [(0.5, 0.7)],
    },
    edges=[{"step_size_up": 0, "step_size_down": 3}, {"step_size_up": 3, "step_size_down": 0}],
    accepts=[{"base_lr": 0.0}, {"max_lr": 0.02}, {"mode": "exp_range"}, {"scale_fn": SHRINKING}],
    error_inputs=[
        ErrorInput({"mode": "square"}, match="mode"),
        *(ErrorInput({name: [0.1, 0.2]}, match=name) for name in ("base_lr", "max_lr")),
    ],
    per_group=["base_lr", "max_lr", "base_momentum", "max_momentum"],
    steps=11,
    jumps=[7, 1],
    like_torch=True,
)
ONE_CYCLE = SchedulerInfo(
    f"{HOME}:OneCycleLR",
    reference=schedules.one_cycle_lr,
    kwargs={"max_lr": 0.3, "total_steps": 10},
    axes={
        ("total_steps", "epochs", "steps_per_epoch"): [(10, None, None), (None, 2, 5)],
        "pct_start": [0.35, 0.4],
        "anneal_strategy": ["cos", "linear"],
        ("div_factor", "final_div_factor"): [(4.0, 5.0)],
        ("base_momentum", "max_momentum"): [(0.5, 0.7)],
        "cycle_momentum": [False, True],
        "three_phase": [False, True],
    },
    edges=[{"pct_start": 0.1}, {"pct_start": 0.5, "three_phase": True}, {"total_steps": 1}],
    accepts=[
        {"pct_start": 0.0},
        {"pct_start": 1.0},
        {"total_steps": None, "epochs": 1, "steps_per_epoch": 10},
        {"total_steps": None, "epochs": 10, "steps_per_epoch": 1},
    ],
    error_inputs=[
        *(ErrorInput({"total_steps": n}, match="total_steps") for n in (None, 0, 10.5)),
        *(ErrorInput({"pct_start": share}) for share in (-0.01, 1.01, 1)),
        *(
            ErrorInput({**IN_EPOCHS, name: n}, match=name, since=None if n is not None else "2.4")
            for name in ("epochs", "steps_per_epoch")
            for n in (0, 2.5, None)
        ),
        ErrorInput({"anneal_strategy": "exponential"}, match="anneal_strategy"),
        ErrorInput({"max_lr": [0.1, 0.2]}),
    ],
    per_group=["max_lr", "base_momentum", "max_momentum"],
    steps=9,
    ends=True,
    jumps=[6, 1],
    like_torch=True,
)

ENTRIES = (WARM_RESTARTS, CYCLIC, ONE_CYCLE)
