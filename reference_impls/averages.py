"""Running averages of a model's weights."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

#: Gives the weight of the update that follows `n` others.
Weight = Callable[[int], float]


def swa(n: int) -> float:
    """Izmailov et al., "Averaging weights leads to wider optima", 2018: all count alike."""
    return 1 / (n + 1)


def ema(n: int, decay: float = 0.999) -> float:
    """It starts as a copy of the first model that it is shown."""
    return 1 - decay if n else 1


def averaged_model(
    n: int, *, avg_fn: Weight | None = None, multi_avg_fn: Weight | None = None, **_: Any
) -> float:
    return (avg_fn or multi_avg_fn or swa)(n)


def running_average(start: Any, values: Iterable[Any], weights: Iterable[float]) -> list[Any]:
    """The start, and the average after each update."""
    averages = [start]
    for value, weight in zip(values, weights, strict=True):
        averages.append((1 - weight) * averages[-1] + weight * value)
    return averages


def batch_norm_statistics(batches: Sequence[Any]) -> tuple[Any, Any]:
    """What `update_bn` leaves: the mean over batches of each one's mean and unbiased variance."""
    means = [np.mean(batch, axis=0) for batch in batches]
    variances = [np.var(batch, axis=0, ddof=1) for batch in batches]
    return np.mean(means, axis=0), np.mean(variances, axis=0)
