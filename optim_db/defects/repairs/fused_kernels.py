"""Repairs of fused kernels."""

import functools
import sys
from collections.abc import Callable
from typing import Any
from unittest import mock

from .tools import Call, close, mend, stepping


def in_memory(tensor: Any) -> Any:
    """The elements that a kernel walks: as many as the tensor has, from where it starts."""
    return tensor.detach().as_strided([tensor.numel()], [1])


def in_vectors(tensor: Any) -> Any:
    """Where an element in memory may be in a whole SIMD vector."""
    inside = tensor.new_zeros(tensor.numel(), dtype=bool)
    inside[: tensor.numel() // 16 * 16] = True
    return inside


def with_kernel(step: Call, wrapper: Callable[..., None]) -> None:
    """Step, with `wrapper(kernel, *lists, **options)` in place of each fused kernel."""
    torch = sys.modules["torch"]
    names = [f"_fused_{rule}_" for rule in ("adagrad", "adam", "adamw", "sgd")]
    kernels = {name: getattr(torch, name) for name in names if hasattr(torch, name)}
    wrapped: Any = {name: functools.partial(wrapper, kernel) for name, kernel in kernels.items()}
    with mock.patch.multiple(torch, **wrapped):
        step()


def in_float32(kernel: Callable[..., None], lists: Any, options: Any) -> list[list[Any]]:
    """What a kernel makes of float32 copies of its tensors, in memory order."""
    copies = [
        [in_memory(t).float().clone() if t.ndim else t.float().clone() for t in ts] for ts in lists
    ]
    kernel(*copies, **options)
    return copies


def sgd_half(optimizer: Any, step: Call) -> None:
    """Elements in whole vectors are unchanged. Their momentum may be anything."""

    def mending(kernel: Any, params: Any, grads: Any, buffers: Any, **options: Any) -> None:
        olds = [in_memory(p).clone() for p in params]
        rights, _, moments = in_float32(kernel, (params, grads, buffers), options)
        kernel(params, grads, buffers, **options)
        for index, p in enumerate(params):
            skipped = in_vectors(p) & (in_memory(p) == olds[index])
            mend(in_memory(p), skipped, rights[index])
            if buffers:
                mend(in_memory(buffers[index]), skipped, moments[index])

    with_kernel(step, mending)


def adagrad_half(optimizer: Any, step: Call) -> None:
    """Elements in whole vectors step as if the rate, `eps` and the decay were in half precision."""

    def mending(kernel: Any, *lists: Any, **options: Any) -> None:
        for p, grad, total, count in zip(*lists, strict=True):
            alone = [p], [grad], [total], [count]
            rate = float(options["lr"]) / (1 + (float(count) - 1) * options["lr_decay"])
            numbers = {"lr": rate, "eps": options["eps"], "weight_decay": options["weight_decay"]}
            rounded = {name: p.new_tensor(number).item() for name, number in numbers.items()}
            wrongs = in_float32(kernel, alone, {**options, **rounded, "lr_decay": 0.0})
            rights = in_float32(kernel, alone, options)
            kernel(*alone, **options)
            for index, got in ((0, in_memory(p)), (2, in_memory(total))):
                (wrong,), (right,) = wrongs[index], rights[index]
                same = (got == wrong.to(got.dtype)) | (got.isnan() & wrong.isnan())
                mend(got, in_vectors(p) & (same | close(got, wrong, 1)), right)

    with_kernel(step, mending)


def strides(optimizer: Any, step: Call) -> None:
    """The kernel takes each tensor as dense and contiguous, from where it starts in memory."""

    def packing(kernel: Any, *lists: Any, **options: Any) -> None:
        # Lay the values out as the kernel will read them, and leave the strides as they are.
        tensors = [t.detach() for ts in lists for t in ts if not t.is_contiguous()]
        displaced = [in_memory(t).clone() for t in tensors]
        for t in tensors:
            in_memory(t).copy_(t.clone().flatten())
        kernel(*lists, **options)
        for t, old in zip(tensors, displaced, strict=True):
            values = in_memory(t).clone()
            in_memory(t).copy_(old)
            t.copy_(values.view(t.shape))

    with_kernel(step, packing)


def skipped_first_step(optimizer: Any, step: Call) -> None:
    """A first step that is skipped leaves a momentum buffer."""
    new = [state for _, _, state in stepping(optimizer) if state.get("momentum_buffer") is None]
    step()
    if getattr(optimizer, "found_inf", 0):
        for state in new:
            state.pop("momentum_buffer", None)
