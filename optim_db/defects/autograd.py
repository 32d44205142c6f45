"""Defects of `differentiable=True`."""

from .record import KnownDefect, Match, Repair, Sign, at_least, containing, raises
from .repairs import formulas, workarounds

IN_PLACE = "modified by an inplace operation"

DEFECTS = [
    KnownDefect(
        "differentiable-in-place",
        title="Backward through several differentiable steps crashes",
        category="crash",
        optimizers=["Adam", "AdamW", "Adamax", "RMSprop", "Rprop"],
        cause=(
            "A later step changes, in place, state that an earlier one saved for the "
            "backward pass. Adamax and Rprop always do; RMSprop when `centered`; Adam and "
            "AdamW with `amsgrad`, and before 2.7 without it too."
        ),
        workaround="Replace each state tensor with its clone between steps.",
        reproducer="""
            start = torch.ones(1, dtype=torch.float64, requires_grad=True)
            p = start.clone()
            optimizer = torch.optim.Adamax([p], differentiable=True)
            for _ in range(3):
                p.grad = start * 2
                optimizer.step()
            p.backward()
        """,
        condition="you differentiate through several steps",
        setup={"differentiable": True},
        found_by="differentiable",
        matches=[
            Match(
                optimizers=["Adamax", "Rprop"],
                facts={"steps derived": at_least(2)},
                signs=[raises(IN_PLACE)],
            ),
            Match(
                optimizers=["Adam", "AdamW"],
                before="2.7",
                facts={"steps derived": at_least(2)},
                signs=[raises(IN_PLACE)],
            ),
            Match(facts={"steps derived": at_least(2), "amsgrad": True}, signs=[raises(IN_PLACE)]),
            Match(facts={"steps derived": at_least(2), "centered": True}, signs=[raises(IN_PLACE)]),
        ],
        repair=Repair(workarounds.cloned_state),
    ),
    KnownDefect(
        "sgd-differentiable-momentum",
        title="Differentiable SGD with momentum drops the derivative of its first step",
        category="wrong",
        optimizers=["SGD"],
        cause=(
            "The buffer starts as a detached copy of the gradient, so nothing flows back "
            "through it."
        ),
        workaround=(
            'Fill `state[p]["momentum_buffer"]` with zeros before the first step; with '
            "`dampening=0`, the steps are the same."
        ),
        reproducer="""
            grad = torch.ones(1, requires_grad=True)
            p = grad.clone()
            p.grad = grad
            torch.optim.SGD([p], lr=0.5, momentum=0.9, differentiable=True).step()
            assert torch.autograd.grad(p, grad)[0] == 0.5  # p is grad - 0.5 * grad
        """,
        condition="you differentiate through several steps",
        setup={"differentiable": True},
        found_by="differentiable",
        matches=[
            Match(
                facts={"momentum": bool, "steps derived": at_least(1)},
                signs=[Sign("passes_gradcheck")],
            )
        ],
        repair=Repair(workarounds.zero_momentum),
    ),
    KnownDefect(
        "learnt-decay-gradient",
        title="A weight decay that requires grad is added to `p.grad` itself",
        category="wrong",
        optimizers=["Adam", "SGD"],
        since="2.7",
        cause=(
            "For a `weight_decay` tensor that requires grad, the decay is added to the gradient "
            "in place. Any other decay is added to a copy."
        ),
        workaround="Clone the gradients before the step, if they are used again.",
        reproducer="""
            p = torch.ones(1, requires_grad=True).clone()
            p.grad = torch.ones(1)
            decay = torch.tensor(1.0, requires_grad=True)
            torch.optim.SGD([p], weight_decay=decay, differentiable=True, foreach=False).step()
            assert p.grad == 1
        """,
        condition="you read gradients after the step",
        setup={"learnt": containing("weight_decay"), "decoupled_weight_decay": {None, False}},
        found_by="side_effects",
        matches=[Match(facts={"derived by": "options"}, signs=[Sign("changed_gradient")])],
        repair=Repair(formulas.decayed_gradient),
    ),
    KnownDefect(
        "sgd-differentiable-foreach-lr",
        title="Differentiable foreach SGD crashes on an lr that requires grad",
        category="crash",
        optimizers=["SGD"],
        since="2.7",
        cause=(
            "The foreach path passes the lr as `alpha`, which must be a number. SGD takes that "
            "path by default on a GPU even when it is differentiable, as no other optimizer does."
        ),
        workaround="Pass `foreach=False`.",
        reproducer="""
            p = torch.ones(1, requires_grad=True).clone()
            p.grad = torch.ones(1)
            lr = torch.tensor(0.1, requires_grad=True)
            torch.optim.SGD([p], lr=lr, differentiable=True, foreach=True).step()
        """,
        setup={"learnt": containing("lr"), "differentiable": True, "impl": "foreach"},
        found_by="differentiable",
        matches=[
            Match(facts={"derived by": "options"}, signs=[raises(r"TypeError: _foreach_add_?\(\)")])
        ],
        repair=Repair(workarounds.forloop),
    ),
]
