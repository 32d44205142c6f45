"""The pointwise foreach operators: in launches where CUDA's fast route is open, else in a loop."""

import functools

import torch
from torch import Tensor

from . import arithmetic, launches, memory, operators, rules, stream

_FORMULAS = {
    **arithmetic.FORMULAS,
    "abs": torch.abs,
    "neg": torch.neg,
    "sign": torch.sign,
    "sqrt": torch.sqrt,
    "rsqrt": torch.rsqrt,
    "reciprocal": torch.reciprocal,
    "pow": torch.pow,
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "clamp_min": torch.clamp_min,
    "clamp_max": torch.clamp_max,
}
_VARIANTS = ("default", "Scalar", "ScalarList", "List", "Tensor")
#: The table of a launch has less room if it also holds a number for each tensor.
_MAX_TENSORS_WITH_SCALARS = {**launches.MAX_TENSORS, 1: 96}


def register():
    if not rules.active.foreach_kernels:
        return
    for family in _FORMULAS:
        for packet in (f"_foreach_{family}", f"_foreach_{family}_"):
            for variant in getattr(torch.ops.aten, packet).overloads():
                # In these two, the tensor holds a list of numbers, which the loop unpacks.
                packed = variant == "Tensor" and family in ("addcmul", "addcdiv")
                if variant in _VARIANTS and not packed:
                    name = packet if variant == "default" else f"{packet}.{variant}"
                    operators.library.impl(name, functools.partial(_call, name), "PrivateUse1")


def _call(name, /, *args, **options):
    stream.require_context()
    kernel, _, variant = name.partition(".")
    family = kernel.removeprefix("_foreach_").rstrip("_")
    with torch._C.DisableTorchFunction():
        if variant == "Tensor" and args[1].is_cpu and args[1].ndim == 0 and family != "add":
            return _call(f"{kernel}.Scalar", args[0], args[1].item())
        if not _has_fast_route(args):
            loop = torch._C.DispatchKey.CompositeExplicitAutograd
            return operators.overload(name)._op_dk(loop, *args, **options)
        if variant == "Tensor" and args[1].device != args[0][0].device:
            raise RuntimeError(
                f"scalar tensor expected to be on {args[0][0].device} but is on {args[1].device}"
            )
        return _launch(kernel, variant, _formula(family, variant), args, options)


def _formula(family, variant):
    if family == "div" and variant == "ScalarList":
        return lambda dividend, divisor: dividend / divisor  # only one number is inverted first
    return _FORMULAS[family]


def _is_tensors(arg):
    return isinstance(arg, list) and bool(arg) and isinstance(arg[0], Tensor)


def _has_fast_route(args):
    """Whether one kernel can do it. Complex and integer lists are left to the loop here."""
    if not args[0] or args[0][0].is_cpu or not args[0][0].is_floating_point():
        return False
    for arg in args:
        if isinstance(arg, Tensor) and (arg.ndim or arg.dtype != args[0][0].dtype):
            return False
        if isinstance(arg, list) and len(arg) != len(args[0]):
            return False
        if any(isinstance(x, complex) for x in (arg if isinstance(arg, list) else [arg])):
            return False
    return launches.can_walk([arg for arg in args if _is_tensors(arg)])


def _launch(kernel, variant, formula, args, options):
    in_place = kernel.endswith("_")
    tensors = args[0]
    sizes = [t.numel() for t in tensors]
    columns = [_column(arg, len(tensors)) for arg in args]
    outputs = columns[0] if in_place else [torch.empty_like(t) for t in columns[0]]
    is_walked = [_is_tensors(arg) for arg in args]
    is_half = tensors[0].dtype in arithmetic.HALF

    def launch(pieces):
        for piece in pieces:
            operands = [column[piece.index] for column in columns]
            output = outputs[piece.index]
            if piece.stop - piece.start < sizes[piece.index]:
                output = piece.of(outputs)
                for position, column in enumerate(columns):
                    if is_walked[position]:
                        operands[position] = piece.of(column)
            if is_half:
                operands = [x.float() if isinstance(x, Tensor) else x for x in operands]
            output.copy_(formula(*operands, **options))

    depth = sum(is_walked) + (not in_place)
    limits = _MAX_TENSORS_WITH_SCALARS if variant == "ScalarList" else launches.MAX_TENSORS
    launches.run(kernel, sizes, limits[depth], launch)
    if in_place:
        torch.autograd.graph.increment_version(tensors)
        return None
    return [memory.adopt(output, tensors[0].device) for output in outputs]


def _column(arg, length):
    """An argument as one twin or number for each tensor."""
    if _is_tensors(arg):
        return [memory.twin(tensor) for tensor in arg]
    if isinstance(arg, list):
        return arg
    return [memory.twin(arg) if isinstance(arg, Tensor) else arg] * length
