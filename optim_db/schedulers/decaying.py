"""Schedulers that follow one curve."""

from reference_impls import schedules

from .. import ErrorInput, SchedulerInfo, Source

HOME = "torch.optim.lr_scheduler"
FALLING = Source("lambda epoch: 1 / (2 + epoch)")
WAVERING = Source("lambda epoch: 0.5 + 0.3 * (epoch % 3)")
NAN = Source("math.nan")

LAMBDA = SchedulerInfo(
    f"{HOME}:LambdaLR",
    reference=schedules.lambda_lr,
    kwargs={"lr_lambda": FALLING},
    axes={"lr_lambda": [FALLING, WAVERING]},
    edges=[{"lr_lambda": Source("lambda epoch: min(epoch, 1)")}],
    error_inputs=[ErrorInput({"lr_lambda": [FALLING] * 2}, match="lr_lambdas")],
    per_group=["lr_lambda"],
    steps=5,
    jumps=[3, 0],
    like_torch=True,
)
MULTIPLICATIVE = SchedulerInfo(
    f"{HOME}:MultiplicativeLR",
    reference=schedules.multiplicative_lr,
    kwargs={"lr_lambda": FALLING},
    axes={"lr_lambda": [FALLING, WAVERING]},
    error_inputs=[
        ErrorInput({"lr_lambda": [FALLING] * 2}),
        ErrorInput({"lr_lambda": 0.5}, TypeError, match="should be a function", since="2.8"),
    ],
    per_group=["lr_lambda"],
    steps=5,
    chainable={},
    loads_in_any_order=True,
    like_torch=True,
)
STEP = SchedulerInfo(
    f"{HOME}:StepLR",
    reference=schedules.step_lr,
    kwargs={"step_size": 3},
    axes={"step_size": [3, 2], "gamma": [0.5, 0.7]},
    edges=[{"step_size": 1}, {"gamma": 0.0}, {"gamma": 1.0}],
    error_inputs=[
        ErrorInput({"step_size": size}, match="step_size", since="2.16", inherited=False)
        for size in (0, -1, 2.5)
    ],
    steps=7,
    chainable={},
    jumps=[5, 2, 6],
    loads_in_any_order=True,
    like_torch=True,
)
MULTI_STEP = SchedulerInfo(
    f"{HOME}:MultiStepLR",
    reference=schedules.multi_step_lr,
    kwargs={"milestones": [2, 5]},
    axes={"milestones": [[2, 5], [1, 4, 4]], "gamma": [0.5, 0.7]},
    edges=[{"milestones": []}, {"milestones": [0]}, {"milestones": [5, 2]}, {"gamma": 0.0}],
    steps=6,
    chainable={},
    jumps=[4, 1, 3],
    loads_in_any_order=True,
    like_torch=True,
)
CONSTANT = SchedulerInfo(
    f"{HOME}:ConstantLR",
    reference=schedules.constant_lr,
    axes={"factor": [0.25, 0.6], "total_iters": [2, 4]},
    edges=[
        {"factor": 0.0},
        {"total_iters": 0},
        {"total_iters": 1},
        {"factor": 0.0, "total_iters": 100},  # the factor is never undone, so nothing may raise
    ],
    error_inputs=[
        ErrorInput({"factor": 1.01}),
        ErrorInput({"factor": -0.01}),
        ErrorInput({"factor": NAN}, since="2.16", inherited=False),
    ],
    accepts=[{"factor": 1.0}],
    steps=7,
    chainable={},
    jumps=[4, 1, 2],
    like_torch=True,
)
LINEAR = SchedulerInfo(
    f"{HOME}:LinearLR",
    reference=schedules.linear_lr,
    axes={"start_factor": [0.25, 0.8], "end_factor": [0.9, 0.3], "total_iters": [2, 4]},
    edges=[{"total_iters": 0}, {"total_iters": 1}],
    error_inputs=[
        *(ErrorInput({"start_factor": factor}) for factor in (0.0, 1.01)),
        *(ErrorInput({"end_factor": factor}) for factor in (-0.01, 1.01)),
        ErrorInput({"start_factor": NAN}, since="2.16", inherited=False),
        ErrorInput({"end_factor": NAN}, since="2.16", inherited=False),
    ],
    accepts=[{"start_factor": 1.0, "end_factor": 0.0}],
    steps=7,
    chainable={},
    jumps=[5, 1, 3],
    like_torch=True,
)
EXPONENTIAL = SchedulerInfo(
    f"{HOME}:ExponentialLR",
    reference=schedules.exponential_lr,
    kwargs={"gamma": 0.8},
    axes={"gamma": [0.8, 1.1]},
    edges=[{"gamma": 0.0}, {"gamma": 1.0}],
    steps=4,
    chainable={},
    jumps=[3, 0],
    loads_in_any_order=True,
    like_torch=True,
)
POLYNOMIAL = SchedulerInfo(
    f"{HOME}:PolynomialLR",
    reference=schedules.polynomial_lr,
    axes={"total_iters": [3, 6], "power": [0.5, 2.5]},
    edges=[{"total_iters": 0}, {"total_iters": 1}, {"power": 0.0}],
    steps=8,
    chainable={},
    jumps=[7, 1, 4],
    loads_in_any_order=True,
    like_torch=True,
)
COSINE = SchedulerInfo(
    f"{HOME}:CosineAnnealingLR",
    reference=schedules.cosine_annealing_lr,
    kwargs={"T_max": 5},
    axes={"T_max": [5, 3], "eta_min": [0.005, 0.02]},
    edges=[{"T_max": 1}, {"eta_min": 0.1}],
    steps=11,
    chainable={"eta_min": 0, "T_max": 12},
    jumps=[7, 1, 3],
    loads_in_any_order=True,
    like_torch=True,
)
SWA = SchedulerInfo(
    "torch.optim.swa_utils:SWALR",
    reference=schedules.swa_lr,
    kwargs={"swa_lr": 0.03},
    axes={"swa_lr": [0.03, 0.2], "anneal_epochs": [3, 5], "anneal_strategy": ["cos", "linear"]},
    error_inputs=[
        *(ErrorInput({"anneal_epochs": epochs}) for epochs in (-1, 1.5)),
        ErrorInput({"anneal_strategy": "exponential"}),
        ErrorInput({"swa_lr": [0.1, 0.2]}),
    ],
    accepts=[{"anneal_epochs": 0}, {"anneal_epochs": 1}, {"swa_lr": 0.0}],
    per_group=["swa_lr"],
    steps=7,
    loads_in_any_order=True,
    like_torch=True,
)

ENTRIES = (
    LAMBDA,
    MULTIPLICATIVE,
    STEP,
    MULTI_STEP,
    CONSTANT,
    LINEAR,
    EXPONENTIAL,
    POLYNOMIAL,
    COSINE,
    SWA,
)
