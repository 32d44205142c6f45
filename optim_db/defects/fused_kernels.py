"""Defects of `fused=True`."""

from .. import codes
from ..dtypes import HALF
from .record import (
    OUT_OF_SCALE,
    PARAM,
    WROTE_OUTSIDE,
    KnownDefect,
    Match,
    Repair,
    Sign,
    at_least,
    containing,
    differs,
    not_finite,
    raises,
)
from .repairs import fused_kernels, workarounds

FUSED = ["Adagrad", "Adam", "AdamW", "SGD"]

DEFECTS = [
    # It comes first, so that the other repairs see the tensors as the kernel will.
    KnownDefect(
        "fused-ignores-strides",
        title="Fused kernels on the CPU ignore strides",
        category="wrong",
        optimizers=FUSED,
        since="2.4",
        cause=(
            "They walk the parameter, gradient and state in memory order, as if all were "
            "dense and laid out alike. Where layouts differ, elements are paired wrongly. "
            "For a parameter with gaps, such as `base[::2]`, they write into the gaps."
        ),
        workaround=(
            "Give the parameter, its gradient and its state one dense layout, or use "
            "`foreach=True`."
        ),
        reproducer="""
            p = torch.zeros(2, 2, requires_grad=True)
            p.grad = torch.tensor([[0.0, 1.0], [0.0, 0.0]]).t()
            torch.optim.SGD([p], lr=1, fused=True).step()
            assert torch.equal(p, -p.grad)
        """,
        condition="a gradient or loaded state has other strides than its parameter",
        found_by="layout",
        matches=[
            Match(
                impls=["fused"],
                devices=["cpu"],
                facts={
                    "layout": containing(
                        "sliced|(transposed|channels_last) (parameter$|gradient|state)"
                    )
                },
                signs=[differs(), WROTE_OUTSIDE],
            ),
            Match(
                impls=["fused"],
                devices=["cpu"],
                facts={"resumed by": containing("to transposed")},
                signs=[differs(), OUT_OF_SCALE],
            ),
        ],
        repair=Repair(fused_kernels.strides),
    ),
    KnownDefect(
        "sgd-fused-half",
        title="Fused SGD on the CPU does not update half-precision parameters",
        category="wrong",
        optimizers=["SGD"],
        since="2.4",
        fixed="2.14",
        report=191763,
        cause=(
            "The vectorised loop for float16 and bfloat16 never stores the new parameter, "
            "and reads the bits of the momentum buffer as if they were float32. Only the "
            "elements after the last whole SIMD vector are right."
        ),
        workaround="Use `foreach=True`, or float32 parameters.",
        reproducer="""
            p = torch.ones(64, dtype=torch.bfloat16, requires_grad=True)
            p.grad = torch.ones_like(p)
            torch.optim.SGD([p], lr=0.5, fused=True).step()
            assert (p == 0.5).all()
        """,
        found_by="reference",
        matches=[
            Match(
                impls=["fused"],
                dtypes=HALF,
                devices=["cpu"],
                facts={"elements": at_least(16)},
                signs=[differs(), OUT_OF_SCALE, not_finite("momentum_buffer")],
            ),
            # Small parameters are right, but their concatenation is not.
            Match(
                impls=["fused"],
                dtypes=HALF,
                devices=["cpu"],
                facts={"buffer": "concatenated"},
                signs=[differs(), OUT_OF_SCALE],
            ),
        ],
        repair=Repair(fused_kernels.sgd_half),
    ),
    KnownDefect(
        "adagrad-fused-half-options",
        title="Fused Adagrad on the CPU rounds its options to half precision",
        category="wrong",
        optimizers=["Adagrad"],
        since="2.4",
        fixed="2.14",
        cause=(
            "The vectorised loop rounds the rate, `eps` and the decay to the parameter's "
            "dtype, and the loop for the remaining elements does not. Equal elements of one "
            "tensor get different updates, by up to a few units in the last place."
        ),
        workaround="Use float32 parameters.",
        reproducer="""
            p = torch.full([65], 0.25, dtype=torch.bfloat16, requires_grad=True)
            p.grad = torch.ones_like(p)
            torch.optim.Adagrad([p], lr=0.3, fused=True).step()
            assert p[0] == p[64]
        """,
        found_by="reference",
        matches=[
            Match(
                impls=["fused"],
                dtypes=HALF,
                devices=["cpu"],
                facts={"elements": at_least(16), "error": lambda relative: relative < 0.02},
                signs=[differs()],
                against_reference=True,
            ),
            Match(
                impls=["fused"],
                dtypes=["float16"],
                devices=["cpu"],
                facts={"elements": at_least(16), "eps": lambda eps: eps < 3e-8},
                signs=[not_finite(PARAM)],
            ),
        ],
        repair=Repair(fused_kernels.adagrad_half),
    ),
    KnownDefect(
        "fused-version-counter",
        title="A fused step does not tell autograd that the parameter changed",
        category="wrong",
        optimizers=FUSED,
        since="2.4",
        cause=(
            "The kernels leave the version counter alone. A backward pass through a graph "
            "built before the step then uses the new weights, silently, where other "
            "implementations raise."
        ),
        workaround="Finish every backward pass before the step.",
        reproducer="""
            p = torch.ones(1, requires_grad=True)
            p.grad = torch.ones(1)
            before = p._version
            torch.optim.Adam([p], fused=True).step()
            assert p._version > before
        """,
        condition="a backward pass runs after the step",
        found_by="side_effects",
        matches=[Match(impls=["fused"], signs=[Sign("tells_autograd")])],
    ),
    KnownDefect(
        "sgd-fused-skipped-first-step",
        title="Fused SGD uses an uninitialised buffer if a GradScaler skips its first step",
        category="wrong",
        optimizers=["SGD"],
        since="2.4",
        cause=(
            "The momentum buffer is allocated with `empty_like`, for the first step to "
            "fill. If that step overflows, as first steps often do, the second reads "
            "whatever the memory held."
        ),
        workaround="Use `foreach=True`, or start from a scale that does not overflow.",
        reproducer="""
            torch.use_deterministic_algorithms(True)  # fills uninitialised memory with NaN
            p = torch.ones(1, requires_grad=True)
            optimizer = torch.optim.SGD([p], lr=0.5, momentum=0.9, fused=True)
            scaler = torch.amp.GradScaler("cpu")
            for factor in (torch.inf, 1.0):
                optimizer.zero_grad()
                scaler.scale(p.sum() * factor).backward()
                scaler.step(optimizer)
                scaler.update()
            assert p == 0.5
        """,
        condition="you use a GradScaler",
        found_by="amp",
        matches=[
            Match(
                impls=["fused"],
                facts={"overflow on": containing("the first step"), "momentum": bool},
                # Without a reference, only the parameter is judged.
                signs=[differs("momentum_buffer"), not_finite("momentum_buffer", PARAM)],
            )
        ],
        repair=Repair(fused_kernels.skipped_first_step),
        unchecked="What the uninitialised buffer holds.",
    ),
    KnownDefect(
        "sgd-fused-late-gradient",
        title="Fused SGD crashes when a parameter gets its first gradient late",
        category="crash",
        optimizers=["SGD"],
        since="2.4",
        cause=(
            "Momentum buffers are made only if no parameter of the group has one yet. "
            "Unfreezing a layer, or first routing to an expert, passes `None` to the "
            "kernel."
        ),
        workaround=(
            "Give every parameter a gradient of zeros on the first step, or use `foreach=True`."
        ),
        reproducer="""
            early, late = (torch.ones(1, requires_grad=True) for _ in range(2))
            optimizer = torch.optim.SGD([early, late], lr=0.1, momentum=0.9, fused=True)
            for p in (early, late):
                p.grad = torch.ones(1)
                optimizer.step()
        """,
        condition="a parameter gets its first gradient late",
        found_by="independence",
        matches=[
            Match(
                impls=["fused"],
                facts={"gradient": "late", "momentum": bool},
                signs=[raises("TypeError: expected Tensor as element")],
            )
        ],
        repair=Repair(workarounds.one_by_one),
        partly_steps=True,
    ),
    KnownDefect(
        "sgd-fused-late-refusal",
        title="Fused SGD steps some parameters before it refuses a complex one",
        category="wrong",
        optimizers=["SGD"],
        since="2.5",
        cause=(
            "Only the first parameter's dtype is checked up front. The kernel is called once for "
            "each dtype, so real parameters may have been stepped when it raises."
        ),
        workaround="Put complex parameters in an optimizer of their own, without `fused=True`.",
        reproducer="""
            dtypes = torch.float32, torch.complex64, torch.float64
            params = [torch.ones(1, dtype=dtype, requires_grad=True) for dtype in dtypes]
            for p in params:
                p.grad = torch.ones_like(p)
            with contextlib.suppress(RuntimeError):
                torch.optim.SGD(params, fused=True).step()
            assert all(p == 1 for p in params)
        """,
        found_by="complex",
        matches=[
            Match(
                checks=["complex"],
                impls=["fused"],
                facts={"beside": "a real parameter"},
                signs=[Sign(codes.CHANGED_BEFORE_REFUSING)],
            )
        ],
        unchecked="What the parameters are after the refused step.",
    ),
]
