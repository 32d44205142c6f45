"""Limits of a number format. The code does as documented, and the result is still wrong."""

from .record import PARAM, KnownDefect, Match, Repair, Sign, at_least, differs, not_finite, raises
from .repairs import precision

DEFECTS = [
    KnownDefect(
        "float16-eps",
        title="The default eps is 0 in float16",
        category="limit",
        optimizers=[
            "Adagrad",
            "Adam",
            "AdamW",
            "Adamax",
            "NAdam",
            "RAdam",
            "RMSprop",
            "SparseAdam",
        ],
        cause=(
            "The smallest float16 is 6e-8, so an `eps` of 1e-8 rounds to 0, as does the "
            "square of any gradient under 2e-4. The step then divides by 0."
        ),
        workaround="Set `eps` to 1e-4 or more, or keep the parameters in float32 and use autocast.",
        reproducer="""
            p = torch.ones(1, dtype=torch.float16, requires_grad=True)
            p.grad = torch.zeros_like(p)
            torch.optim.Adam([p]).step()
            assert p == 1
        """,
        found_by="extremes",
        matches=[
            Match(
                impls=["forloop", "foreach"],
                dtypes=["float16"],
                facts={"eps": lambda eps: eps < 3e-8},
                signs=[not_finite(PARAM)],
            )
        ],
        repair=Repair(precision.zero_eps),
    ),
    KnownDefect(
        "float32-step-count",
        title="The step count stops at 16,777,216",
        category="limit",
        optimizers=[
            "Adadelta",
            "Adafactor",
            "Adagrad",
            "Adam",
            "AdamW",
            "Adamax",
            "ASGD",
            "NAdam",
            "RAdam",
            "RMSprop",
            "Rprop",
        ],
        cause=(
            "It is a float32 tensor (in Rprop, from 2.4), to which adding 1 does nothing from "
            "`2**24` on. Whatever decays with it stops there: Adagrad's `lr_decay`, ASGD's rate "
            "and average, and Adafactor's step size."
        ),
        workaround=('Without `fused`, replace `state[p]["step"]` with a float64 copy.'),
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            p.grad = torch.ones(1)
            optimizer = torch.optim.Adagrad([p])
            optimizer.state[p]["step"].fill_(2**24)
            optimizer.step()
            assert optimizer.state[p]["step"].item() == 2**24 + 1
        """,
        condition="you make more than 16 million steps",
        found_by="extremes",
        matches=[Match(facts={"step count": at_least(2**24 - 1)}, signs=[differs("step")])],
        repair=Repair(precision.step_count),
    ),
    KnownDefect(
        "muon-bfloat16-range",
        title="Muon gives NaN on a float64 gradient that bfloat16 cannot hold",
        category="limit",
        optimizers=["Muon"],
        since="2.9",
        cause=(
            "The momentum is cast to bfloat16 before it is normalised, so anything above 3e38 "
            "becomes infinite."
        ),
        workaround="Scale the loss down. Muon's update does not depend on its scale.",
        reproducer="""
            p = torch.ones(2, 2, dtype=torch.float64, requires_grad=True)
            p.grad = torch.full_like(p, 1e50)
            torch.optim.Muon([p]).step()
            assert p.isfinite().all()
        """,
        condition="a gradient exceeds 3e38",
        found_by="extremes",
        matches=[
            Match(
                dtypes=["float64"],
                facts={"gradients": "huge"},
                signs=[not_finite(PARAM)],
            )
        ],
        repair=Repair(precision.muon_range),
    ),
    KnownDefect(
        "adafactor-float16-norm",
        title="Adafactor gives NaN on a long row in float16",
        category="limit",
        optimizers=["Adafactor"],
        since="2.5",
        cause=(
            "It takes the mean square of a row as the square of its norm, over its length. That "
            "square passes 65,504 long before the mean does."
        ),
        workaround="Keep the parameters in bfloat16 or float32.",
        reproducer="""
            p = torch.ones(2, 20000, dtype=torch.float16, requires_grad=True)
            p.grad = torch.full_like(p, 2)
            torch.optim.Adafactor([p]).step()
            assert p.isfinite().all()
        """,
        condition="a row of a gradient is large",
        found_by=None,
        matches=[
            Match(
                dtypes=["float16"],
                facts={"elements": at_least(1000)},
                signs=[not_finite("row_var", "col_var")],
            )
        ],
        unchecked="A float16 matrix of a thousand elements or more is judged only until it is NaN.",
    ),
    KnownDefect(
        "lbfgs-float16-scalars",
        title="LBFGS's dot products overflow in float16",
        category="limit",
        optimizers=["LBFGS"],
        cause=(
            "They have the parameter's dtype. Near a minimum, `1 / (y @ s)` passes 65,504 long "
            "before the guard of 1e-10 on `y @ s` acts. Far from one, the line search squares "
            "a slope. Either way the parameter becomes NaN, or the search raises `value cannot "
            "be converted to type Half without overflow`."
        ),
        workaround="Keep the parameters in float32.",
        reproducer="""
            p = torch.full([1], 1e-3, dtype=torch.float16, requires_grad=True)

            def closure():
                p.grad = 2 * p.detach()
                return p.detach().float().square().sum()

            torch.optim.LBFGS([p], lr=0.1).step(closure)
            assert p.isfinite()
        """,
        condition="gradients are large or tiny",
        found_by=None,
        matches=[
            Match(dtypes=["float16"], signs=[not_finite("ro"), Sign("all_nan")]),
            Match(dtypes=["float16"], facts={"gradients": "tiny"}, signs=[not_finite()]),
            Match(
                dtypes=["float16"],
                facts={"line_search_fn": "strong_wolfe"},
                signs=[raises("Half without overflow")],
            ),
        ],
        unchecked=(
            "Which elements overflow depends on the order of a sum, so in these cases any NaN or "
            "infinity passes."
        ),
        partly_steps=True,
    ),
]
