"""Defects that the form of an argument brings out: strided, empty, or not in a list."""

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

DEFECTS = [
    KnownDefect(
        "lbfgs-strided-gradient",
        title="LBFGS crashes on a transposed or channels_last gradient",
        category="crash",
        optimizers=["LBFGS"],
        cause=(
            "It flattens gradients with `view(-1)`. Any model converted to channels_last "
            "has such gradients."
        ),
        workaround="In the closure, set `p.grad = p.grad.contiguous()`.",
        reproducer="""
            p = torch.ones(2, 3, 2, 2).to(memory_format=torch.channels_last).requires_grad_()
            p.sum().backward()
            torch.optim.LBFGS([p]).step(lambda: 1.0)
        """,
        found_by="layout",
        matches=[
            Match(
                facts={"layout": containing("(transposed|channels_last) .*gradient")},
                signs=[raises("view size is not compatible")],
            ),
            Match(
                dtypes=COMPLEX,
                facts={"layout": "sliced gradient"},
                signs=[raises("view size is not compatible")],
            ),
        ],
        repair=Repair(workarounds.plain_tensors),
    ),
    KnownDefect(
        "adafactor-empty-parameter",
        title="Adafactor crashes on a parameter with no elements",
        category="crash",
        optimizers=["Adafactor"],
        since="2.5",
        cause=(
            "It divides by the square root of the number of elements. Sharding leaves such "
            "parameters on some ranks. Parameters that came before have been stepped by then."
        ),
        workaround="Leave empty parameters out of the optimizer.",
        reproducer="""
            p = torch.ones(0, requires_grad=True)
            p.grad = torch.ones(0)
            torch.optim.Adafactor([p]).step()
        """,
        found_by="reference",
        matches=[Match(facts={"empty parameter": True}, signs=[raises("ZeroDivisionError")])],
        repair=Repair(workarounds.without_empty),
        partly_steps=True,
    ),
    KnownDefect(
        "sparse-adam-bare-tensor",
        title="SparseAdam does not refuse a bare tensor",
        category="crash",
        optimizers=["SparseAdam"],
        fixed="2.4",
        cause=(
            "Where other optimizers raise TypeError, it warns of a deprecation. 2.2 then takes "
            "the tensor's rows for parameters, and crashes because they are not leaves. 2.3 "
            "goes on as if it had been given a list."
        ),
        workaround="Put the tensor in a list.",
        reproducer="""
            with contextlib.suppress(TypeError):
                torch.optim.SparseAdam(torch.ones(2, 2, requires_grad=True))
                raise AssertionError("accepted")
        """,
        condition="you give the constructor a bare tensor",
        found_by="errors",
        matches=[
            Match(
                checks=["errors"], before="2.3", signs=[raises("can't optimize a non-leaf Tensor")]
            ),
            Match(checks=["errors"], since="2.3", signs=[Sign("accepted_a_bare_tensor")]),
        ],
    ),
    KnownDefect(
        "adam-vector-betas",
        title="Adam crashes on betas that are vectors of one element",
        category="crash",
        optimizers=["Adam", "AdamW"],
        since="2.6",
        fixed="2.10",
        cause="The constructor asks only that they have one element. The step needs scalars.",
        workaround="Call `squeeze()` on each.",
        reproducer="""
            p = torch.ones(2, requires_grad=True)
            p.grad = torch.ones(2)
            torch.optim.Adam([p], betas=(torch.tensor([0.9]), torch.tensor([0.99]))).step()
        """,
        found_by="schedule",
        matches=[
            Match(
                facts={"tensors are": "vectors"},
                signs=[raises("TypeError: (addcmul_|_fused_adam)")],
            ),
            Match(
                facts={"tensors are": "vectors", "capturable": True},
                signs=[raises("TypeError: _foreach_lerp_|doesn't match the broadcast shape")],
            ),
        ],
    ),
]
