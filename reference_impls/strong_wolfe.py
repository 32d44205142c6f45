"""The line search of L-BFGS (Nocedal and Wright, algorithms 3.5 and 3.6).

The book leaves the choice of trial lengths open. The safeguards here are torch's.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .common import Array

SUFFICIENT_DECREASE = 1e-4
CURVATURE = 0.9
SMALLEST_BRACKET = 1e-9


class Trial(NamedTuple):
    length: Array
    loss: Array
    grad: Array
    slope: Array


def strong_wolfe(
    objective: Callable[[Array], tuple[Array, Array]],
    x: Array,
    d: Array,
    length: Array,
    loss: Array,
    grad: Array,
    retries: int,
) -> tuple[Array, Array, Array]:
    """A length along `d` that meets the strong Wolfe conditions, with its loss and gradient.

    After `retries` evaluations beyond the first, it settles for the better end of its bracket.
    As in torch, and unlike the book, that is the end with the lower loss even if the loss fell
    too little, so a length far too long can end in one that lacks sufficient decrease.
    """
    start = Trial(0, loss, grad, grad @ d)

    def attempt(length: Array) -> Trial:
        loss, grad = objective(x + length * d)
        return Trial(length, loss, grad, grad @ d)

    def too_long(trial: Trial) -> bool:
        return bool(trial.loss > start.loss + SUFFICIENT_DECREASE * trial.length * start.slope)

    def flat_enough(trial: Trial) -> bool:
        return bool(np.abs(trial.slope) <= -CURVATURE * start.slope)

    # Grow the step until it brackets an acceptable one.
    previous, trial, used = start, attempt(length), 0
    while used < retries:
        if too_long(trial) or (used > 1 and trial.loss >= previous.loss):
            break
        if flat_enough(trial):
            return trial[:3]
        if trial.slope >= 0:
            break
        least = trial.length + (trial.length - previous.length) / 100
        longer = _cubic_minimum(previous, trial, least, 10 * trial.length)
        previous, trial, used = trial, attempt(longer), used + 1
    else:
        previous = start

    # Zoom in. `best` is the end of the bracket with the lower loss.
    best, other = (previous, trial) if previous.loss <= trial.loss else (trial, previous)
    crowded = False
    for _ in range(used, retries):
        left, right = (best, other) if best.length <= other.length else (other, best)
        if (right.length - left.length) * np.max(np.abs(d)) < SMALLEST_BRACKET:
            break
        length, crowded = _inside(left, right, crowded)
        trial = attempt(length)
        if too_long(trial) or trial.loss >= best.loss:
            best, other = (trial, best) if trial.loss < best.loss else (best, trial)
        elif flat_enough(trial):
            return trial[:3]
        else:
            passed_the_minimum = trial.slope * (other.length - best.length) >= 0
            best, other = trial, best if passed_the_minimum else other
    return best[:3]


def _inside(left: Trial, right: Trial, crowded: bool) -> tuple[Array, bool]:
    """The next length to try, and whether it lies within a tenth of the bracket's ends.

    A length on an end, or a second in a row that is near one, moves a tenth inwards.
    """
    length = _cubic_minimum(left, right, left.length, right.length)
    margin = (right.length - left.length) / 10
    room = np.minimum(length - left.length, right.length - length)
    if room >= margin:
        return length, False
    if crowded or room <= 0:
        return np.clip(length, left.length + margin, right.length - margin), False
    return length, True


def _cubic_minimum(a: Trial, b: Trial, lowest: Array, highest: Array) -> Array:
    """Where the cubic through two trials, `a` the shorter, is least (equation 3.59)."""
    d1 = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.length - b.length)
    discriminant = d1 * d1 - a.slope * b.slope
    if not discriminant >= 0:
        return (lowest + highest) / 2
    d2 = np.sqrt(np.abs(discriminant))  # a zero may be rounded to either side
    fraction = (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2)
    return np.clip(b.length - (b.length - a.length) * fraction, lowest, highest)
