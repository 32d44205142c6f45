"""Defects that sparse gradients bring out."""

from ..dtypes import COMPLEX
from .record import (
    PARAM,
    WROTE_OUTSIDE,
    KnownDefect,
    Match,
    Repair,
    containing,
    differs,
    raises,
)
from .repairs import sparse_gradients, workarounds

DEFECTS = [
    KnownDefect(
        "adagrad-foreach-sparse-maximize",
        title="foreach Adagrad ignores maximize when a gradient is sparse",
        category="wrong",
        optimizers=["Adagrad"],
        fixed="2.4",
        cause=(
            "It hands such a gradient, and the others of its dtype, to the forloop path with "
            "`maximize=False`, before it has negated them. The loss is minimised."
        ),
        workaround="Negate the loss instead, or pass `foreach=False`.",
        reproducer="""
            p = torch.zeros(1, requires_grad=True)
            p.grad = torch.ones(1).to_sparse()
            torch.optim.Adagrad([p], foreach=True, maximize=True).step()
            assert p > 0
        """,
        found_by="sparse",
        matches=[
            Match(
                impls=["foreach"],
                facts={"maximize": True, "sparse gradient": bool},
                signs=[differs(PARAM)],
            )
        ],
        repair=Repair(sparse_gradients.adagrad_maximize),
    ),
    KnownDefect(
        "adagrad-sparse-complex",
        title="Adagrad squares a sparse complex gradient as a complex number",
        category="wrong",
        optimizers=["Adagrad"],
        cause=(
            "The dense path treats real and imaginary parts as two real numbers. The sparse "
            "path accumulates `g**2`, which can be negative, and divides by the complex root."
        ),
        workaround="Make the gradient dense, or store the parameter as its real view.",
        reproducer="""
            p = torch.zeros(1, dtype=torch.complex64, requires_grad=True)
            p.grad = torch.tensor([2j]).to_sparse()
            optimizer = torch.optim.Adagrad([p])
            optimizer.step()
            assert optimizer.state[p]["sum"] == 4j
        """,
        found_by="sparse",
        matches=[
            Match(dtypes=COMPLEX, facts={"sparse gradient": bool}, signs=[differs("sum", PARAM)])
        ],
        repair=Repair(sparse_gradients.adagrad_complex),
    ),
    KnownDefect(
        "sparse-storage-offset",
        title="A sparse update of a view on the CPU lands at twice its offset",
        category="wrong",
        optimizers=["Adagrad", "SGD", "SparseAdam"],
        cause=(
            "Adding a sparse tensor to a dense one applies the storage offset twice, if it has "
            "no dense dimensions and is coalesced or stores one element. The parameter is left "
            "alone, and its neighbours in a flat buffer, or memory beyond the buffer, are written."
        ),
        workaround=(
            "Keep such parameters in storage of their own. Gradients of `nn.Embedding`, "
            "which have a dense dimension, are not affected."
        ),
        reproducer="""
            buffer = torch.zeros(12)
            p = buffer[4:7].requires_grad_()
            p.grad = torch.ones(3).to_sparse()
            torch.optim.SGD([p], lr=1).step()
            assert (p == -1).all(), buffer
        """,
        found_by="sparse",
        matches=[
            Match(
                devices=["cpu"],
                facts={"layout": "offset parameter", "sparse gradient": bool},
                signs=[differs(PARAM)],
            ),
            Match(
                optimizers=["SparseAdam"],
                devices=["cpu"],
                facts={"buffer": "views"},
                signs=[differs(PARAM), WROTE_OUTSIDE],
            ),
            Match(
                optimizers=["SparseAdam"],
                devices=["cpu"],
                facts={"layout": "offset parameter"},
                signs=[WROTE_OUTSIDE],
            ),
        ],
        repair=Repair(sparse_gradients.storage_offset),
    ),
    KnownDefect(
        "sparse-strided-threads",
        title="A sparse update of a parameter that is not contiguous crashes on several threads",
        category="crash",
        optimizers=["Adagrad", "SGD", "SparseAdam"],
        cause=(
            "On the CPU, such a parameter is updated one view at a time, in parallel. The other "
            "threads do not know that gradients are disabled, and autograd refuses their writes."
        ),
        workaround="Make the parameter contiguous.",
        reproducer="""
            torch.set_num_threads(2)
            p = torch.zeros(100, 2).t().requires_grad_()
            p.grad = torch.ones(2, 100).to_sparse()
            torch.optim.SGD([p], lr=1).step()
        """,
        condition="a sparse update is large",
        setup={"sparse gradient": bool, "layout": containing("^(?!offset)")},
        found_by=None,
        matches=[
            Match(
                devices=["cpu"],
                facts={"layout": containing("parameter")},
                signs=[raises("a view of a leaf Variable")],
            ),
            Match(
                devices=["cpu"],
                facts={"resumed by": containing("to transposed")},
                signs=[raises("a view of a leaf Variable")],
            ),
        ],
        partly_steps=True,
        unchecked="The step that crashes, and those after it.",
    ),
    KnownDefect(
        "sgd-foreach-sparse",
        title="foreach SGD with momentum or maximize crashes on a sparse gradient",
        category="crash",
        optimizers=["SGD"],
        fixed="2.4",
        cause="It calls foreach operators that have no sparse kernel.",
        workaround="Pass `foreach=False`.",
        reproducer="""
            p = torch.zeros(1, requires_grad=True)
            p.grad = torch.ones(1).to_sparse()
            torch.optim.SGD([p], lr=0.1, maximize=True, foreach=True).step()
        """,
        found_by="sparse",
        matches=[
            Match(
                impls=["foreach"],
                facts=facts,
                signs=[
                    raises(r"Could not run 'aten::_foreach_\S+ with arguments from the 'Sparse")
                ],
            )
            for facts in ({"maximize": True}, {"momentum": bool})
        ],
        repair=Repair(workarounds.forloop),
    ),
    KnownDefect(
        "sgd-sparse-then-dense",
        title="SGD with momentum crashes on a dense gradient after a sparse one",
        category="crash",
        optimizers=["SGD"],
        cause=(
            "The buffer is a copy of the first gradient, so it stays sparse. An embedding "
            "that some steps also use densely then fails."
        ),
        workaround="Make the first gradient dense.",
        reproducer="""
            p = torch.ones(2, requires_grad=True)
            optimizer = torch.optim.SGD([p], lr=0.1, momentum=0.9)
            for grad in (torch.ones(2).to_sparse(), torch.ones(2)):
                p.grad = grad
                optimizer.step()
        """,
        condition="a dense gradient follows",
        setup={"sparse gradient": bool},
        found_by="sparse",
        matches=[
            Match(
                facts={"sparse gradient": "then dense", "momentum": bool},
                signs=[raises(r"add\(sparse, dense\) is not supported")],
            )
        ],
        repair=Repair(workarounds.dense_momentum),
    ),
]
