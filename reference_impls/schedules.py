"""The schedules of torch.optim, as closed forms: the lr after `t` steps.

torch works most of them out from the last lr. These follow the formulas and the words of its
documentation, and keep no state.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

#: Gives the lr after `t` steps, from a base lr.
Schedule = Callable[[float, float], Any]


def cosine(start: float, end: float, progress: float) -> Any:
    return end + (start - end) * (1 + np.cos(np.pi * progress)) / 2


def linear(start: float, end: float, progress: float) -> Any:
    return start + (end - start) * progress


ANNEALS = {"cos": cosine, "linear": linear}


def lambda_lr(t: int, base_lr: float, *, lr_lambda: Callable[[int], float]) -> Any:
    return base_lr * lr_lambda(t)


def multiplicative_lr(t: int, base_lr: float, *, lr_lambda: Callable[[int], float]) -> Any:
    return base_lr * np.prod([lr_lambda(epoch) for epoch in range(1, t + 1)])


def step_lr(t: int, base_lr: float, *, step_size: int, gamma: float = 0.1) -> Any:
    return base_lr * gamma ** (t // step_size)


def multi_step_lr(t: int, base_lr: float, *, milestones: Sequence[int], gamma: float = 0.1) -> Any:
    return base_lr * gamma ** sum(milestone <= t for milestone in milestones)


def constant_lr(t: int, base_lr: float, *, factor: float = 1 / 3, total_iters: int = 5) -> Any:
    return base_lr * (factor if t < total_iters else 1)


def linear_lr(
    t: int,
    base_lr: float,
    *,
    start_factor: float = 1 / 3,
    end_factor: float = 1.0,
    total_iters: int = 5,
) -> Any:
    return base_lr * linear(start_factor, end_factor, _progress(t, total_iters))


def exponential_lr(t: int, base_lr: float, *, gamma: float) -> Any:
    return base_lr * gamma**t


def polynomial_lr(t: int, base_lr: float, *, total_iters: int = 5, power: float = 1.0) -> Any:
    return base_lr * (1 - _progress(t, total_iters)) ** power


def cosine_annealing_lr(t: int, base_lr: float, *, T_max: int, eta_min: float = 0.0) -> Any:
    """Loshchilov and Hutter, "SGDR", 2017, without restarts: past `T_max` it rises again."""
    return cosine(base_lr, eta_min, t / T_max)


def cosine_annealing_warm_restarts(
    t: float, base_lr: float, *, T_0: int, T_mult: int = 1, eta_min: float = 0.0
) -> Any:
    """Loshchilov and Hutter, "SGDR", 2017."""
    period = T_0
    while t >= period:
        t, period = t - period, period * T_mult
    return cosine(base_lr, eta_min, t / period)


def cyclic_lr(
    t: int,
    _: float,
    *,
    base_lr: float,
    max_lr: float,
    step_size_up: int = 2000,
    step_size_down: int | None = None,
    mode: str = "triangular",
    gamma: float = 1.0,
    scale_fn: Callable[[float], float] | None = None,
    scale_mode: str = "cycle",
    cycle_momentum: bool = True,
    base_momentum: float = 0.8,
    max_momentum: float = 0.9,
) -> Any:
    """Smith, "Cyclical learning rates for training neural networks", 2017."""
    up, down = step_size_up, step_size_up if step_size_down is None else step_size_down
    cycles_done, position = divmod(t, up + down)
    height = position / up if position < up else 1 - (position - up) / down
    if scale_fn:
        height *= scale_fn(cycles_done + 1 if scale_mode == "cycle" else t)
    else:
        height *= {"triangular": 1, "triangular2": 0.5**cycles_done, "exp_range": gamma**t}[mode]
    lr = linear(base_lr, max_lr, height)
    return (lr, linear(max_momentum, base_momentum, height)) if cycle_momentum else lr


def one_cycle_lr(
    t: int,
    _: float,
    *,
    max_lr: float,
    total_steps: int | None = None,
    epochs: int = 0,
    steps_per_epoch: int = 0,
    pct_start: float = 0.3,
    anneal_strategy: str = "cos",
    cycle_momentum: bool = True,
    base_momentum: float = 0.85,
    max_momentum: float = 0.95,
    div_factor: float = 25.0,
    final_div_factor: float = 1e4,
    three_phase: bool = False,
) -> Any:
    """Smith and Topin, "Super-convergence", 2018. It is undefined after its last step."""
    last = (total_steps or epochs * steps_per_epoch) - 1
    peak, initial = pct_start * (last + 1) - 1, max_lr / div_factor
    # Each is a step, and the lr and the momentum there.
    corners = [(0.0, initial, max_momentum), (peak, max_lr, base_momentum)]
    corners += [(2 * peak, initial, max_momentum)] * three_phase
    corners += [(last, initial / final_div_factor, max_momentum)]
    lr, momentum, anneal = np.nan, np.nan, ANNEALS[anneal_strategy]
    for (start, *before), (end, *after) in zip(corners[-2::-1], corners[:0:-1], strict=True):
        if start <= t <= end and start < end:
            lr, momentum = map(anneal, before, after, [(t - start) / (end - start)] * 2)
    return (lr, momentum) if cycle_momentum else lr


def reduce_lr_on_plateau(
    t: int,
    base_lr: float,
    *,
    metrics: Sequence[float],
    mode: str = "min",
    factor: float = 0.1,
    patience: int = 10,
    threshold: float = 1e-4,
    threshold_mode: str = "rel",
    cooldown: int = 0,
    min_lr: float = 0,
    eps: float = 1e-8,
) -> Any:
    sign = 1 if mode == "max" else -1
    lr, best, bad_since, resting_until = base_lr, None, 0, 0
    for epoch, metric in enumerate(metrics[:t], 1):
        margin = threshold * (best if best is not None and threshold_mode == "rel" else 1)
        if not np.isnan(metric) and (best is None or sign * (metric - best) > margin):
            best, bad_since = metric, epoch
        if epoch - max(bad_since, resting_until) > patience:
            lower = max(lr * factor, min_lr)
            lr, resting_until = lower if lr - lower > eps else lr, epoch + cooldown
    return lr


def sequential_lr(
    t: int, base_lr: float, *, schedulers: Sequence[Schedule], milestones: Sequence[int]
) -> Any:
    """Each part starts afresh at its milestone, from the base lr."""
    starts = [0, *(milestone for milestone in milestones if milestone <= t)]
    return schedulers[len(starts) - 1](t - starts[-1], base_lr)


def chained_scheduler(t: int, base_lr: float, *, schedulers: Sequence[Schedule], **_: Any) -> Any:
    return base_lr * np.prod([schedule(t, 1.0) for schedule in schedulers])


def swa_lr(
    t: int, base_lr: float, *, swa_lr: float, anneal_epochs: int = 10, anneal_strategy: str = "cos"
) -> Any:
    """Izmailov et al., "Averaging weights leads to wider optima", 2018."""
    progress = min(t / anneal_epochs, 1) if anneal_epochs else 1
    return ANNEALS[anneal_strategy](base_lr, swa_lr, progress)


def _progress(t: int, total: int) -> float:
    """From 0 to 1. With no steps to take, the documentation does not say which holds at first."""
    return 1 if t > total else t / total if total else np.nan
