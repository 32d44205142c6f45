"""Seeded parameters and gradients, chosen so that a fault has nowhere to hide."""

import math
import zlib
from typing import Any

import numpy as np

from optim_db import COMPLEX

from ..core.caches import per_run
from ..core.formats import format_of, rounded
from .scenario import Array, Param, Step

type Shape = tuple[int, ...]

# A gradient that falls after a rise leaves AMSGrad's maximum above the second moment.
STEP_SCALES = (1.0, 2.5, 0.3, 0.5, 1.5, 0.8)


def _generator(*key: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def with_ndim(shape: Shape, ndim: int | None) -> Shape:
    """A shape of about the same size with that many dimensions, for optimizers that insist."""
    if ndim is None or len(shape) == ndim:
        return shape
    size = math.prod(shape)
    if ndim == 1:
        return (size,)
    rows = max(1, math.isqrt(size) // 2)
    return (1,) * (ndim - 2) + (rows, -(-size // rows))


@per_run(256)
def params(
    shapes: tuple[Shape, ...], dtypes: tuple[str, ...], device: str, seed: str, zeros: bool = False
) -> tuple[Param, ...]:
    """Values of order 1, among ones so small that their own rounding cannot hide an update."""
    result = []
    for index, (shape, dtype) in enumerate(zip(shapes, dtypes, strict=True)):
        rng = _generator("param", seed, index)
        shape = (*shape, 2) if dtype in COMPLEX else shape
        value = rng.standard_normal(shape) * np.where(rng.random(shape) < 0.4, 1, 0.02)
        result.append(
            Param(f"p{index}", rounded(0 * value if zeros else value, dtype), dtype, device)
        )
    return tuple(result)


@per_run(256)
def steps(
    params: tuple[Param, ...], count: int, seed: str, pattern: str, sparse: bool
) -> tuple[Step, ...]:
    """`count` steps, with gradients in one of the patterns of `_gradients`."""
    history = {}
    for param in params:
        rng = _generator("grad", seed, param.name)
        grads = rounded(
            _gradients(pattern, rng, (count, *param.value.shape), param.dtype), param.dtype
        )
        history[param.name] = [
            _thinned(grads[k, ...], param, rng) if sparse else grads[k, ...] for k in range(count)
        ]
    return tuple(Step({name: grads[k] for name, grads in history.items()}) for k in range(count))


@per_run(256)
def weights(
    params: tuple[Param, ...], seed: str, pattern: str, sparse: bool, maximize: bool
) -> tuple[Step]:
    """A step whose weights have one sign, so that the objective has an optimum."""
    (step,) = steps(
        params, 1, seed, pattern if pattern in ("zero", "tiny", "huge") else "nonzero", sparse
    )
    return (
        Step({name: -abs(grad) if maximize else abs(grad) for name, grad in step.grads.items()}),
    )


def _gradients(pattern: str, rng: np.random.Generator, shape: Shape, dtype: str) -> Any:
    """Gradients for all steps at once: the first dimension is the step."""

    def by_step(*scales: float) -> Array:
        return np.resize(scales, shape[0]).reshape(-1, *[1] * (len(shape) - 1))

    magnitudes = 10 ** rng.uniform(-0.45, 0.55, shape)
    signed = magnitudes * rng.choice([-1, 1], shape)
    number_format = format_of(dtype)
    match pattern:
        case "mixed":  # 0.1 to 9, some zeros, and some elements tiny throughout if the range allows
            tiny = np.where(rng.random(shape[1:]) < 0.12, 1 if dtype == "float16" else 1e-4, 1)
            return signed * by_step(*STEP_SCALES) * tiny * (rng.random(shape) > 0.1)
        case "nonzero":
            return signed * by_step(*STEP_SCALES)
        case "constant":
            return np.broadcast_to(signed[0], shape)
        case "zero":
            return np.zeros(shape)
        case "tiny":  # their squares are subnormal
            return signed * math.sqrt(number_format.tiny) * 8
        case "huge":  # their squares, and sums of those, still fit
            return signed * math.sqrt(number_format.largest) / 256
        case "collapsing":
            return signed * by_step(*([10, 0.3] if dtype == "float16" else [1e3, 1e-2]))
    raise ValueError(pattern)


def _thinned(grad: Array, param: Param, rng: np.random.Generator) -> Array:
    """A sparse gradient that stores about two thirds of the rows."""
    rows = param.shape[:1] if param.grad_layout == "sparse_rows" else param.shape
    absent = (rng.random(rows) < 0.3).reshape(rows + (1,) * (grad.ndim - len(rows)))
    return np.ma.masked_array(grad, np.broadcast_to(absent, grad.shape), fill_value=0)
