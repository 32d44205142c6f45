"""What Muon and its descendants share: the momentum, its orthogonal factor, and its scale."""

import math
from collections.abc import Sequence

import numpy as np

from .common import Array, State, computed_in, ema
from .matrices import flattened

type Triple = tuple[float, float, float]

NS_COEFFICIENTS = (3.4445, -4.775, 2.0315)
#: Coefficients for each step, as Muon's author has used them in modded-nanogpt.
_NS_SCHEDULES = {
    "quintic": (
        (4.0848, -6.8946, 2.9270),
        (3.9505, -6.3029, 2.6377),
        (3.7418, -5.5913, 2.3037),
        (2.8769, -3.1427, 1.2046),
        (2.8366, -3.0525, 1.2012),
    ),
    # Polar Express (Amsel et al., arXiv:2505.16932), for a norm that is taken 2% too large.
    "express": (
        (8.156554524902461 / 1.02, -22.48329292557795 / 1.02**3, 15.878769915207462 / 1.02**5),
        (4.042929935166739, -2.808917465908714, 0.5000178451051316),
        (3.8916678022926607, -2.772484153217685, 0.5060648178503393),
        (3.285753657755655, -2.3681294933425376, 0.46449024233003106),
        (2.3465413258596377, -1.7097828382687081, 0.42323551169305323),
    ),
}


def muon_momentum(
    state: State, grad: Array, momentum: float, nesterov: bool, summed: bool = False
) -> tuple[Array, Array]:
    """The direction and the buffer. A sum and an average differ only by a factor."""
    if summed:
        m = momentum * state.get("momentum_buffer", 0) + grad
        return (momentum * m + grad if nesterov else m), m
    m = ema(state.get("momentum_buffer", 0), grad, momentum)
    return (ema(m, grad, momentum) if nesterov else m), m


def newton_schulz(x: Array, coefficients: Sequence[Triple]) -> Array:
    for a, b, c in coefficients:  # maps each singular value s to a*s + b*s**3 + c*s**5
        gram = x @ x.T
        x = a * x + (b * gram + c * (gram @ gram)) @ x
    return x


def orthogonalized(
    tensor: Array,
    iteration: str = "original",
    steps: int = 5,
    coefficients: Triple = NS_COEFFICIENTS,
    eps: float = 1e-7,
    eps_as_floor: bool = False,
) -> Array:
    """The tensor, whose singular values as a flattened matrix are brought near 1, or "exact"ly."""
    matrix = flattened(tensor)
    if iteration == "exact":
        left, _, right = np.linalg.svd(computed_in("float32", matrix), full_matrices=False)
        return np.reshape(left @ right, tensor.shape)
    tall = matrix.shape[0] > matrix.shape[1]
    x = computed_in("bfloat16", matrix.T if tall else matrix)
    norm = np.linalg.norm(x)
    x = x / (np.maximum(norm, eps) if eps_as_floor else norm + eps)
    schedule = _NS_SCHEDULES.get(iteration, (coefficients,))
    x = newton_schulz(x, (*schedule, *schedule[-1:] * steps)[:steps])
    return np.reshape(x.T if tall else x, tensor.shape)


def shape_factor(shape: Sequence[int], scaling: str | None, other: bool = False) -> float:
    """The factor on `lr`: Jordan's "original", Liu et al.'s (arXiv:2502.16982), or Bernstein's.

    Some classes have a flag for the `other` of the first two.
    """
    rows, cols = math.prod(shape[:1]), max(1, math.prod(shape[1:]))
    if other:
        scaling = "original" if scaling == "match_rms_adamw" else "match_rms_adamw"
    factors: dict[str | None, float] = {
        "original": max(1, rows / cols) ** 0.5,
        "match_rms_adamw": 0.2 * max(rows, cols) ** 0.5,
        "spectral_unclamped": (rows / cols) ** 0.5,
        None: 1,
    }
    return factors[scaling]
