"""Defects in which the arithmetic, or an option of it, is not the documented one."""

from .record import PARAM, KnownDefect, Match, Repair, Sign, differs, not_finite, raises
from .repairs import formulas

DEFECTS = [
    KnownDefect(
        "asgd-foreach-eta",
        title="foreach ASGD decays its rate by the wrong formula",
        category="wrong",
        optimizers=["ASGD"],
        fixed="2.4",
        report=125440,
        cause=(
            "The foreach path computes `lr / (1 + lambd*lr*t**alpha)`, with the power on "
            "`t` alone. It also gives every parameter the first one's step count."
        ),
        workaround="Pass `foreach=False`.",
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            p.grad = torch.ones(1)
            optimizer = torch.optim.ASGD([p], lr=0.5, lambd=1.0, alpha=0.5, foreach=True)
            optimizer.step()
            assert abs(optimizer.state[p]["eta"] - 0.5 / 1.5**0.5) < 1e-6
        """,
        found_by="reference",
        matches=[
            Match(impls=["foreach"], signs=[differs("eta")]),
            Match(facts={"resumed by": "file, to foreach"}, signs=[differs("eta")]),
            # An old file has no `foreach`, so on a GPU that is then taken.
            Match(
                checks=["capturable"], facts={"resumed by": "an old file"}, signs=[differs("eta")]
            ),
            # A long run is judged only at its end, where all that came after `eta` is wrong too.
            Match(
                impls=["foreach"],
                facts={"gradients": "constant"},
                signs=[differs("ax")],
            ),
        ],
        repair=Repair(formulas.asgd_eta),
    ),
    KnownDefect(
        "muon-bfloat16-buffer",
        title="Muon normalises its own momentum buffer in bfloat16",
        category="wrong",
        optimizers=["Muon"],
        since="2.9",
        fixed="2.15",
        cause=(
            "`.bfloat16()` makes no copy of a bfloat16 tensor, so without Nesterov momentum "
            "the in-place normalisation is applied to the buffer itself."
        ),
        workaround="Keep `nesterov=True`, or keep the parameters in float32.",
        reproducer="""
            p = torch.ones(2, 2, dtype=torch.bfloat16, requires_grad=True)
            p.grad = torch.full_like(p, 8)
            optimizer = torch.optim.Muon([p], momentum=0.5, nesterov=False)
            optimizer.step()
            assert (optimizer.state[p]["momentum_buffer"] == 4).all()
        """,
        found_by="reference",
        matches=[
            Match(
                dtypes=["bfloat16"],
                facts={"nesterov": False},
                signs=[differs("momentum_buffer")],
            )
        ],
        repair=Repair(formulas.muon_buffer),
    ),
    KnownDefect(
        "adafactor-shared-eps",
        title="Adafactor takes every parameter's default eps from the first one's dtype",
        category="wrong",
        optimizers=["Adafactor"],
        since="2.5",
        cause=(
            "With `eps[0]=None`, the machine epsilon of the first parameter is kept for the "
            "rest of its group. Behind a half-precision parameter, small float32 gradients "
            "are damped."
        ),
        workaround="Give each dtype its own group, or set `eps[0]`.",
        reproducer="""
            def stepped(*beside):
                p = torch.ones(1, requires_grad=True)
                for tensor in (*beside, p):
                    tensor.grad = torch.full_like(tensor, 1e-4)
                torch.optim.Adafactor([*beside, p]).step()
                return p
            assert stepped(torch.ones(1, dtype=torch.bfloat16, requires_grad=True)) == stepped()
        """,
        found_by="independence",
        matches=[
            Match(
                facts={"beside": "other dtypes", "eps": lambda eps: eps[0] is None},
                signs=[not_finite(PARAM), differs(PARAM), not_finite(PARAM)],
            )
        ],
        repair=Repair(formulas.adafactor_eps),
    ),
    KnownDefect(
        "adafactor-compiled-eps",
        title="Compiled foreach Adafactor crashes with its default eps",
        category="crash",
        optimizers=["Adafactor"],
        since="2.5",
        fixed="2.13",
        cause=(
            "It takes `eps[0]` from the dtype by which the tensors were grouped, and under the "
            "compiler they are not grouped."
        ),
        workaround="Pass `eps=(torch.finfo(dtype).eps, 1e-3)`.",
        reproducer="""
            p = torch.ones(2, requires_grad=True)
            p.grad = torch.ones(2)
            optimizer = torch.optim.Adafactor([p], foreach=True)
            torch.compile(lambda: optimizer.step(), backend="aot_eager")()
        """,
        condition="you compile the step",
        setup={"eps": lambda eps: eps[0] is None},
        found_by="compile",
        matches=[
            Match(
                impls=["foreach"],
                facts={"compiled": True},
                signs=[raises("dtype is needed to compute")],
            )
        ],
    ),
    KnownDefect(
        "lbfgs-tensor-lr",
        title="LBFGS keeps a tensor lr as the length of its last step",
        category="wrong",
        optimizers=["LBFGS"],
        since="2.4",
        cause=(
            '`state["t"]` is the lr tensor itself, which schedulers have changed in place since '
            "2.4. The next curvature pair is then made from a step that was never taken."
        ),
        workaround="Pass `lr` as a float.",
        reproducer="""
            def trained(lr, change):
                p = torch.tensor([3.0, -2.0], requires_grad=True)
                optimizer = torch.optim.LBFGS([p], lr=lr, max_iter=2, max_eval=9)
                scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, change)

                def closure():
                    p.grad = 4 * p.detach() ** 3
                    return (p.detach() ** 4).sum()

                for _ in range(2):
                    optimizer.step(closure)
                    scheduler.step()
                return p
            assert torch.allclose(trained(torch.tensor(0.5), 0.5), trained(0.5, 0.5))
        """,
        condition="a scheduler changes the lr",
        found_by="schedule",
        matches=[
            Match(
                facts={"given as a tensor": "lr"},
                signs=[differs("old_stps", "n_iter", "func_evals", PARAM)],
            )
        ],
        repair=Repair(formulas.lbfgs_lr),
    ),
    KnownDefect(
        "lbfgs-search-ignores-max-eval",
        title="LBFGS's line search ignores max_eval",
        category="wrong",
        optimizers=["LBFGS"],
        fixed="2.10",
        cause=(
            "The budget is looked at only between iterations, and each search may call the "
            "closure 26 times, whatever is left of it."
        ),
        workaround="Allow for up to 25 calls more than `max_eval` in a step.",
        reproducer="""
            p = torch.tensor([3.0, -2.0], requires_grad=True)
            optimizer = torch.optim.LBFGS([p], lr=1e-6, max_eval=2, line_search_fn="strong_wolfe")

            def closure():
                p.grad = 2 * p.detach()
                return p.detach().square().sum()

            optimizer.step(closure)
            assert optimizer.state[p]["func_evals"] <= 3  # a search's first trial is free
        """,
        condition="a line search is long",
        found_by="extremes",
        matches=[
            Match(
                facts={"line_search_fn": "strong_wolfe", "max_eval": budget},
                signs=[differs("func_evals", PARAM)],
                against_reference=True,
            )
            # By default, the budget is hardly more than one evaluation for each iteration.
            for budget in (None, lambda budget: budget < 25)
        ],
        repair=Repair(formulas.lbfgs_budget),
    ),
    KnownDefect(
        "sgd-foreach-nesterov-gradient",
        title="foreach SGD with Nesterov momentum overwrites the gradient",
        category="wrong",
        optimizers=["SGD"],
        cause=(
            "The momentum is added to `p.grad` in place, unless weight decay or `maximize` "
            "has made a copy. Whatever reads or accumulates the gradient afterwards sees "
            "the sum. foreach is the default on CUDA."
        ),
        workaround="Pass `foreach=False`, or read gradients before the step.",
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            p.grad = torch.ones(1)
            torch.optim.SGD([p], lr=0.1, momentum=0.9, nesterov=True, foreach=True).step()
            assert p.grad == 1
        """,
        condition="you read gradients after the step",
        found_by="side_effects",
        matches=[
            Match(
                impls=["foreach"],
                facts={"nesterov": True, "weight_decay": 0, "maximize": False},
                signs=[Sign("changed_gradient")],
            )
        ],
        repair=Repair(formulas.nesterov_gradient),
    ),
]
