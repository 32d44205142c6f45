"""Arithmetic on twins, where CUDA's is known to differ from that of the CPU's kernels."""

import functools

import torch
from torch import Tensor

from . import rules

HALF = (torch.float16, torch.bfloat16)

_REAL = {*HALF, torch.float32, torch.float64}
#: Except in half precision.
_AS_ON_THE_CPU = {torch.add, torch.sub, torch.mul, torch.lerp}
_MATRIX_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "addbmm"}


def kernel_for(op):
    """A function with the operator's signature that computes it on the CPU."""
    name = op.overloadpacket.__name__
    family, variant = name.rstrip("_"), op._overloadname
    if family in _MATRIX_PRODUCTS and rules.active.tf32:
        return functools.partial(_matrix_product, op._op, family)
    if family in FORMULAS and "mode" not in variant:
        return functools.partial(_pointwise, op._op, FORMULAS[family], name.endswith("_"))
    return op._op


def host_scalar(tensor):
    """A copy of a 0-dim CPU tensor, marked so that it can be told from a twin."""
    copy = tensor.detach().clone()
    copy.from_host = True
    return copy


def divide(dividend, divisor):
    """Divide. By a number, CUDA multiplies by the reciprocal, which rounds twice."""
    if isinstance(divisor, Tensor) or divisor == 0:
        return dividend / divisor
    return dividend * (1 / divisor)


def add_product(base, first, second, value=1):
    """`addcmul`. CUDA scales the product, where the CPU scales the first factor."""
    return torch.add(base, first * second, alpha=value)


def add_quotient(base, dividend, divisor, value=1):
    """`addcdiv`. CUDA scales the quotient, where the CPU scales the dividend."""
    return torch.add(base, dividend / divisor, alpha=value)


FORMULAS = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": divide,
    "lerp": torch.lerp,
    "addcmul": add_product,
    "addcdiv": add_quotient,
}


def _pointwise(cpu_kernel, formula, in_place, *operands, **options):
    """Compute half precision in float32 and round once. Numbers are not rounded to half."""
    first, *others = operands
    tensors = [x for x in operands if isinstance(x, Tensor)]
    if tensors[0].is_sparse or tensors[-1].is_sparse:
        return _with_sparse(cpu_kernel, in_place, operands, options)
    dtype = _common_real_dtype(tensors)
    if dtype is None or (dtype not in HALF and formula in _AS_ON_THE_CPU):
        return cpu_kernel(*operands, **options)
    if first is not tensors[0] or isinstance(others[-1], complex) or "out" in options:
        return cpu_kernel(*operands, **options)
    if formula is torch.lerp and any(t.ndim and t.dtype != dtype for t in tensors):
        return cpu_kernel(*operands, **options)  # which refuses them

    result = formula(_loaded(first, dtype), *[_operand(x, dtype) for x in others], **options)
    if not in_place:
        return _cast(result, dtype)
    if result.shape != first.shape:
        return cpu_kernel(*operands, **options)  # which refuses them
    return first.copy_(result)


def _common_real_dtype(tensors):
    """The dtype of the result, or `None` if any is complex or an integer."""
    dtypes = {t.dtype for t in tensors}
    if not dtypes <= _REAL:
        return None
    if len(dtypes) == 1:
        return dtypes.pop()
    # Tensors with dimensions outrank those without.
    return functools.reduce(torch.promote_types, {t.dtype for t in tensors if t.ndim} or dtypes)


def _operand(value, dtype):
    if not isinstance(value, Tensor):
        return value
    return value.item() if hasattr(value, "from_host") else _loaded(value, dtype)


def _loaded(tensor, dtype):
    """A tensor as a kernel reads it: in the common dtype, even if it is 0-dim, and then widened."""
    if not hasattr(tensor, "from_host"):
        tensor = _cast(tensor, dtype)
    return _cast(tensor, torch.float32 if dtype in HALF else dtype)


def _cast(tensor, dtype):
    return tensor if tensor.dtype == dtype else tensor.to(dtype=dtype)  # `to` is slow to do nothing


def _with_sparse(cpu_kernel, in_place, operands, options):
    """Update a view through a copy, as the CPU's kernel alone applies its offset twice."""
    first, *others = operands
    if in_place and not first.is_sparse and first.storage_offset():
        return first.copy_(cpu_kernel(first.clone(), *others, **options))
    return cpu_kernel(*operands, **options)


def _matrix_product(cpu_kernel, family, *operands, **options):
    if torch.backends.cuda.matmul.fp32_precision == "tf32":
        addends = 0 if family in ("mm", "bmm") else 1
        operands = (*operands[:addends], *map(_to_tf32, operands[addends:]))
    return cpu_kernel(*operands, **options)


def _to_tf32(factor):
    """Round float32 to the nearest number with 10 bits after the point, out of 23."""
    if not isinstance(factor, Tensor) or factor.dtype != torch.float32 or factor.is_sparse:
        return factor
    bits = (factor.resolve_neg().view(torch.int32) + 0x1000) & ~0x1FFF
    return torch.where(factor.isnan(), factor, bits.view(torch.float32))
