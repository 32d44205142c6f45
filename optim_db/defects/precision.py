"""Defects in which the formula is right, but is evaluated in a way that loses the result."""

from ..dtypes import HALF
from .record import (
    PARAM,
    KnownDefect,
    Match,
    Repair,
    at_least,
    containing,
    differs,
    not_finite,
)
from .repairs import precision

DEFECTS = [
    KnownDefect(
        "rmsprop-centered-nan",
        title="Centered RMSprop gives NaN on a steady gradient",
        category="wrong",
        optimizers=["RMSprop"],
        cause=(
            "The variance is a difference of two averages that converge on the same number. "
            "Rounding makes it negative, and its square root is taken before `eps` is "
            "added."
        ),
        workaround="Pass `centered=False`.",
        reproducer="""
            p = torch.zeros(100, requires_grad=True)
            p.grad = torch.linspace(1, 10, 100)
            optimizer = torch.optim.RMSprop([p], alpha=0.9, centered=True)
            for _ in range(200):
                optimizer.step()
            assert p.isfinite().all()
        """,
        condition="a gradient stays steady",
        found_by="extremes",
        matches=[
            Match(
                facts={"centered": True, "gradients": {"constant", "tiny"}}, signs=[not_finite()]
            ),
            # Among so many, decay cancels some gradient until its square underflows.
            Match(
                dtypes=["float16"],
                facts={"centered": True, "elements": at_least(1000)},
                signs=[not_finite()],
            ),
        ],
        repair=Repair(precision.negative_variance),
    ),
    KnownDefect(
        "sparse-adam-cancellation",
        title="SparseAdam loses its moments when a gradient collapses and a beta is near 0",
        category="wrong",
        optimizers=["SparseAdam"],
        cause=(
            "It computes `old + (new - old) * (1 - beta)`. A `new` far below `old` is lost "
            "in the subtraction, so the second moment can become 0 and the step enormous."
        ),
        workaround="Keep both betas at 0.5 or more.",
        reproducer="""
            p = torch.zeros(1, requires_grad=True)
            optimizer = torch.optim.SparseAdam([p], lr=0.01, betas=(0.9, 0.0))
            for value in (1e3, 1e-2):
                p.grad = torch.tensor([value]).to_sparse()
                optimizer.step()
            assert abs(p + 474) < 1
        """,
        condition="a gradient collapses",
        found_by="extremes",
        matches=[
            Match(facts={"betas": lambda betas: not betas[0]}, signs=[differs("exp_avg")]),
            Match(facts={"betas": lambda betas: not betas[1]}, signs=[differs("exp_avg_sq")]),
        ],
        repair=Repair(precision.sparse_adam_moments),
    ),
    KnownDefect(
        "adam-capturable-lr-zero",
        title="Capturable or compiled Adam gives NaN at an lr of 0",
        category="wrong",
        optimizers=["Adam", "AdamW"],
        report=126514,
        cause=(
            "The forloop path divides its denominator by the step size. With an lr of 0 and "
            "a second moment of 0, that is 0/0. Warm-up schedules start there."
        ),
        workaround="Start the warm-up above 0, or pass `foreach=True`.",
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            p.grad = torch.zeros(1)
            optimizer = torch.optim.Adam([p], lr=0.0, foreach=False)
            torch.compile(lambda: optimizer.step(), backend="aot_eager")()
            assert p == 1
        """,
        condition="you compile the step",
        found_by="capturable",
        matches=[
            Match(
                impls=["forloop"],
                facts={"lr at first": 0, "capturable": True},
                signs=[not_finite(PARAM)],
            ),
            Match(
                impls=["forloop"],
                facts={"lr at first": 0, "compiled": True},
                signs=[not_finite(PARAM)],
            ),
        ],
        repair=Repair(precision.zero_lr),
    ),
    KnownDefect(
        "radam-capturable-rectifier",
        title="Capturable RAdam rectifies on the wrong steps when beta2 is near 1",
        category="wrong",
        optimizers=["RAdam"],
        since="2.3",
        cause=(
            "It decides by `rho`, a small difference of two numbers near `2 / (1 - beta2)`, "
            "and works that out in float32. At a beta2 of 0.9999, none of its digits are "
            "right."
        ),
        workaround="Pass `capturable=False`, or keep beta2 at 0.999 or below.",
        reproducer="""
            # Let the CPU pass for a GPU: in 2.3, and in later releases.
            torch.Tensor.is_cuda = True
            sys.modules["torch.optim.radam"]._get_capturable_supported_devices = lambda **_: ["cpu"]
            p = torch.zeros(1, requires_grad=True)
            p.grad = torch.ones(1)
            optimizer = torch.optim.RAdam([p], lr=1, betas=(0.9, 0.9999), capturable=True)
            optimizer.step()
            optimizer.step()
            assert abs(p + 2) < 1e-3
        """,
        found_by="capturable",
        matches=[
            Match(
                facts={"capturable": True, "betas": lambda betas: betas[1] >= 0.9999},
                signs=[differs(PARAM)],
            )
        ],
        repair=Repair(precision.radam_rectifier),
    ),
    KnownDefect(
        "radam-capturable-default-dtype",
        title="Capturable foreach RAdam rounds its first step sizes to torch's default dtype",
        category="wrong",
        optimizers=["RAdam"],
        since="2.3",
        cause=(
            "The size of an unrectified step starts as `torch.where(..., 0.0, 1.0)`, which has the "
            "default dtype. Under bfloat16 it keeps 8 bits, even for float32 parameters."
        ),
        workaround="Restore the default dtype before training, or pass `foreach=False`.",
        reproducer="""
            # Let the CPU pass for a GPU: in 2.3, and in later releases.
            torch.Tensor.is_cuda = True
            sys.modules["torch.optim.radam"]._get_capturable_supported_devices = lambda **_: ["cpu"]
            p = torch.zeros(1, requires_grad=True)
            p.grad = torch.ones(1)
            torch.set_default_dtype(torch.bfloat16)
            torch.optim.RAdam([p], lr=0.37, capturable=True, foreach=True).step()
            assert abs(p + 0.37) < 1e-6
        """,
        found_by="capturable",
        matches=[
            Match(
                impls=["foreach"],
                facts={
                    "capturable": True,
                    "default dtype": "bfloat16",
                    "error": lambda e: e < 0.01,
                },
                signs=[differs(PARAM)],
            )
        ],
        repair=Repair(precision.radam_step_size),
    ),
    KnownDefect(
        "adam-tensor-beta-half",
        title="Adam rounds a tensor beta1 to the parameter's dtype",
        category="wrong",
        optimizers=["Adam", "AdamW"],
        since="2.6",
        cause=(
            "The forloop path casts `beta1` before it takes `1 - beta1`. In bfloat16, 0.999 "
            "becomes 1, and the parameter never moves."
        ),
        workaround="Pass `betas` as floats.",
        reproducer="""
            p = torch.zeros(1, dtype=torch.bfloat16, requires_grad=True)
            p.grad = torch.ones_like(p)
            torch.optim.Adam([p], lr=0.5, betas=(torch.tensor(0.999), torch.tensor(0.999))).step()
            assert abs(p + 0.5) < 0.02
        """,
        found_by="schedule",
        matches=[
            Match(
                impls=["forloop"],
                dtypes=HALF,
                facts={"given as a tensor": containing("betas")},
                signs=[differs("exp_avg")],
            )
        ],
        repair=Repair(precision.adam_beta),
    ),
    KnownDefect(
        "asgd-default-dtype",
        title="ASGD rounds its rate to torch's default dtype",
        category="wrong",
        optimizers=["ASGD"],
        cause=(
            "`eta` and `mu` pass through `torch.as_tensor`, so a default dtype of bfloat16 "
            "leaves them 8 bits, even for float32 parameters."
        ),
        workaround="Restore the default dtype before training.",
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            p.grad = torch.ones(1)
            torch.set_default_dtype(torch.bfloat16)
            optimizer = torch.optim.ASGD([p], lr=0.3, lambd=0)
            optimizer.step()
            assert abs(optimizer.state[p]["eta"] - 0.3) < 1e-6
        """,
        found_by="extremes",
        matches=[Match(facts={"default dtype": "bfloat16"}, signs=[differs("eta", "mu")])],
        repair=Repair(precision.asgd_scalars),
    ),
    KnownDefect(
        "rprop-eta-near-one",
        title="Rprop never moves if its first eta rounds to 1 in the parameter's dtype",
        category="wrong",
        optimizers=["Rprop"],
        cause=(
            "It writes each element's factor into a tensor of that dtype, and finds the "
            "gradients that changed sign by comparing that with `etas[0]`. In bfloat16, 0.999 "
            "is 1, so gradients that did not are zeroed too."
        ),
        workaround="Keep `etas[0]` at 0.99 or below, or keep the parameters in float32.",
        reproducer="""
            p = torch.zeros(1, dtype=torch.bfloat16, requires_grad=True)
            p.grad = torch.ones_like(p)
            torch.optim.Rprop([p], lr=0.5, etas=(0.999, 1.2)).step()
            assert p == -0.5
        """,
        found_by="extremes",
        matches=[
            Match(
                dtypes=["bfloat16"],
                facts={"etas": lambda etas: etas[0] >= 1 - 2**-9},
                signs=[differs("prev")],
            )
        ],
        repair=Repair(precision.rprop_eta),
    ),
]
