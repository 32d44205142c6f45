"""Defects that complex parameters bring out."""

from ..dtypes import COMPLEX
from .record import (
    KnownDefect,
    Match,
    Repair,
    Sign,
    containing,
    raises,
)
from .repairs import workarounds

TUPLE = "'tuple' object does not support item assignment"

DEFECTS = [
    KnownDefect(
        "foreach-complex-maximize",
        title="foreach with maximize crashes on a complex parameter",
        category="crash",
        optimizers=["Adadelta", "Adagrad", "Adam", "AdamW", "Adamax"],
        fixed="2.3",
        report=118160,
        cause=(
            "Negating the gradients gives a tuple, into which their real views are then assigned."
        ),
        workaround="Negate the loss instead, or pass `foreach=False`.",
        reproducer="""
            p = torch.ones(1, dtype=torch.complex64, requires_grad=True)
            p.grad = torch.ones_like(p)
            torch.optim.Adam([p], foreach=True, maximize=True).step()
        """,
        found_by="complex",
        matches=[
            Match(impls=["foreach"], facts={"maximize": True}, signs=[raises(TUPLE)]),
            Match(
                impls=["foreach"],
                facts={"set on a group": containing("maximize")},
                signs=[raises(TUPLE)],
            ),
            Match(
                facts={"maximize": True, "resumed by": "file, to foreach"}, signs=[raises(TUPLE)]
            ),
        ],
        repair=Repair(workarounds.forloop),
        partly_steps=True,
    ),
    KnownDefect(
        "lbfgs-complex",
        title="LBFGS crashes on a complex parameter",
        category="crash",
        optimizers=["LBFGS"],
        fixed="2.3",
        report=118148,
        cause=(
            "The flat gradient stays complex, so the directional derivative cannot be "
            "compared with a tolerance."
        ),
        workaround="Store the parameter as its real view.",
        reproducer="""
            p = torch.ones(1, dtype=torch.complex64, requires_grad=True)
            p.grad = torch.ones_like(p)
            torch.optim.LBFGS([p]).step(lambda: 1.0)
        """,
        found_by="complex",
        matches=[
            Match(dtypes=COMPLEX, signs=[raises("RuntimeError: .*not implemented for 'Complex")])
        ],
    ),
    KnownDefect(
        "sparse-adam-accepts-complex",
        title="SparseAdam accepts a complex parameter, and steps it wrongly",
        category="wrong",
        optimizers=["SparseAdam"],
        fixed="2.3",
        cause="It squares the gradient as a complex number. Later releases refuse the parameter.",
        workaround="Store the parameter as its real view.",
        reproducer="""
            p = torch.zeros(1, dtype=torch.complex64, requires_grad=True)
            p.grad = torch.tensor([1j]).to_sparse()
            with contextlib.suppress(ValueError):
                torch.optim.SparseAdam([p], lr=1.0).step()
                assert abs(p + 1j) < 1e-3
        """,
        setup={"dtype": set(COMPLEX)},
        found_by="complex",
        matches=[Match(dtypes=COMPLEX, signs=[Sign("accepted")])],
        unchecked="What it computes for the complex parameter.",
    ),
    KnownDefect(
        "conj-view",
        title="A conjugate view crashes the step",
        category="crash",
        optimizers=[
            "Adadelta",
            "Adagrad",
            "Adam",
            "AdamW",
            "Adamax",
            "ASGD",
            "LBFGS",
            "NAdam",
            "RAdam",
            "RMSprop",
            "Rprop",
        ],
        cause=(
            "Complex tensors are stepped through `view_as_real`, which refuses a lazy "
            "conjugate. Autograd gives such a gradient whenever the loss starts with "
            "`p.conj()`."
        ),
        workaround="Before the step, set `p.grad = p.grad.resolve_conj()`.",
        reproducer="""
            p = torch.ones(2, dtype=torch.complex64, requires_grad=True)
            p.conj().abs().sum().backward()
            torch.optim.Adam([p]).step()
        """,
        found_by="layout",
        matches=[
            Match(
                dtypes=COMPLEX,
                facts={"layout": containing("conj_view")},
                signs=[raises("view_as_real doesn't work on unresolved conjugated")],
            ),
            Match(
                optimizers=["Rprop"],
                dtypes=COMPLEX,
                before="2.3",
                facts={"layout": "conj_view gradient"},
                signs=[raises("DispatchKey Conjugate doesn't correspond to a device")],
            ),
        ],
        repair=Repair(workarounds.plain_tensors),
        partly_steps=True,
    ),
    KnownDefect(
        "sgd-foreach-conj-view",
        title="foreach SGD crashes on a parameter or buffer that is a conjugate view",
        category="crash",
        optimizers=["SGD"],
        cause="In-place foreach operators have no fallback for lazy conjugates.",
        workaround="Call `resolve_conj()` on the tensor before making it a parameter.",
        reproducer="""
            p = torch.ones(2, dtype=torch.complex64).conj().requires_grad_()
            p.grad = torch.ones(2, dtype=torch.complex64)
            torch.optim.SGD([p], lr=0.1, foreach=True).step()
        """,
        found_by="layout",
        matches=[
            Match(
                impls=["foreach"],
                dtypes=COMPLEX,
                facts={"layout": containing("conj_view")},
                signs=[raises("mutable TensorLists with conjugate inputs")],
            )
        ],
        repair=Repair(workarounds.forloop),
    ),
]
