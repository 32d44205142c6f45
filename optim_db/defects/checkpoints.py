"""Defects in saving and loading."""

from .. import codes
from ..dtypes import HALF
from .record import (
    KnownDefect,
    Match,
    Repair,
    Sign,
    containing,
    differs,
    raises,
)
from .repairs import checkpoints, workarounds

DEFECTS = [
    KnownDefect(
        "load-shares-state",
        title="load_state_dict shares tensors with the optimizer that they came from",
        category="wrong",
        optimizers=["Optimizer"],
        report=196083,
        cause=(
            "Loading casts each state tensor, and makes no copy if it needs no cast. Two "
            "optimizers in one process then update the same moments and step counts."
        ),
        workaround="Load `copy.deepcopy(state_dict)`.",
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            p.grad = torch.ones(1)
            a, b = torch.optim.Adam([p]), torch.optim.Adam([p])
            a.step()
            b.load_state_dict(a.state_dict())
            a.step()
            assert b.state[p]["step"] == 1
        """,
        condition="you load the `state_dict` of a live optimizer",
        found_by="resume",
        matches=[
            Match(facts={"resumed by": "state_dict"}, signs=[differs()]),
            # With the last gradient overwritten, LBFGS drops a pair from its history.
            Match(
                optimizers=["LBFGS"],
                facts={"resumed by": "state_dict"},
                signs=[Sign(codes.WRONG_SIZE, ["old_dirs"])],
            ),
        ],
        repair=Repair(checkpoints.shared_state, "load_state_dict"),
    ),
    KnownDefect(
        "load-garbles-strings",
        title="load_state_dict replaces a string in a parameter's state",
        category="wrong",
        optimizers=["Optimizer"],
        cause=(
            "Loading rebuilds each iterable by calling its type on a generator of its items. For "
            "a string, that gives the text `<generator object ...>`. torch's own classes keep no "
            "strings, but a subclass may."
        ),
        workaround="Keep the string in the parameter's group, or keep a number in its place.",
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            optimizer = torch.optim.SGD([p], lr=0.1)
            optimizer.state[p]["phase"] = "warm-up"
            optimizer.load_state_dict(optimizer.state_dict())
            assert optimizer.state[p]["phase"] == "warm-up"
        """,
        condition="you resume",
        setup={"a string in its state": True},
        found_by="saving",
        matches=[Match(signs=[Sign("garbled_string")])],
        repair=Repair(checkpoints.strings, "load_state_dict"),
    ),
    KnownDefect(
        "load-casts-scalar-state",
        title="load_state_dict rounds float32 scalar state to the parameter's dtype",
        category="wrong",
        optimizers=["ASGD", "NAdam"],
        cause=(
            "Every state tensor but `step` is cast to its parameter's dtype. ASGD's `eta` "
            "and `mu` and NAdam's `mu_product` are float32, so a resumed run departs from "
            "one that never stopped."
        ),
        workaround=(
            "From torch 2.16 on, load inside `with torch.optim.preserve_state_dtype_on_load():`. "
            "Before that, put the saved scalars back into `optimizer.state` after loading."
        ),
        reproducer="""
            p = torch.ones(1, dtype=torch.bfloat16, requires_grad=True)
            p.grad = torch.ones_like(p)
            optimizer = torch.optim.NAdam([p])
            optimizer.step()
            saved = optimizer.state[p]["mu_product"].item()
            optimizer.load_state_dict(optimizer.state_dict())
            assert optimizer.state[p]["mu_product"].item() == saved
        """,
        condition="you resume",
        found_by="resume",
        matches=[
            Match(
                dtypes=[*HALF, "float64"],
                facts={"resumed by": containing("file|state_dict")},
                signs=[differs("eta", "mu", "mu_product")],
            )
        ],
        repair=Repair(checkpoints.scalar_state, "load_state_dict"),
    ),
    KnownDefect(
        "lbfgs-copy",
        title="A copied or unpickled LBFGS cannot step",
        category="crash",
        optimizers=["LBFGS"],
        cause="Its `_params` attribute is not among what an optimizer pickles.",
        workaround="Build a new optimizer and use `load_state_dict`.",
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            copy.deepcopy(torch.optim.LBFGS([p])).step(lambda: 1.0)
        """,
        condition="you copy or pickle the optimizer",
        found_by="resume",
        matches=[
            Match(
                facts={"resumed by": {"deepcopy", "pickling"}},
                signs=[raises("no attribute '_params'")],
            )
        ],
        repair=Repair(workarounds.lbfgs_params),
    ),
    KnownDefect(
        "lbfgs-ignores-swap",
        title="LBFGS updates its own parameters while others are swapped in",
        category="wrong",
        optimizers=["LBFGS"],
        since="2.13",
        cause=(
            "Its constructor stores the parameter list in `_params`, and "
            "`swap_in_optimizer_params_and_state` replaces only the list in `param_groups`. The "
            "step then moves the original parameters, and leaves the swapped-in ones unchanged."
        ),
        workaround="Build a second LBFGS on the other parameters, and use `load_state_dict`.",
        reproducer="""
            p, other = torch.ones(1, requires_grad=True), torch.ones(1, requires_grad=True)
            p.grad, other.grad = torch.ones(1), torch.ones(1)
            optimizer = torch.optim.LBFGS([p], max_iter=1)
            optimizer.step(lambda: 1.0)
            before, state = p.item(), copy.deepcopy(optimizer.state_dict())
            with torch.optim.swap_in_optimizer_params_and_state(optimizer, {"p": other}, state):
                optimizer.step(lambda: 1.0)
            assert p.item() == before
        """,
        condition="you call `swap_in_optimizer_params_and_state`",
        found_by="state_swap",
        matches=[
            Match(
                checks=["state_swap"],
                signs=[Sign("swapped_step_mismatch"), Sign("swap_not_restored")],
            )
        ],
        repair=Repair(workarounds.refresh_lbfgs_params),
    ),
]
