"""A linear warm-up and then a decay: the schedules that libraries give their own names to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .schedules import cosine, linear

#: The choices that published schedulers make, and each states as its own. The commonest is first.
VARIANTS: dict[str, tuple[Any, ...]] = {
    # The warm-up's progress after t of its w steps.
    "ramp": ("t / w", "(t + 1) / w", "t / (w - 1)"),
    # Whether the total counts the warm-up, leaves it out, or the decay runs beneath it from 0.
    "decay_starts": ("after the warm-up", "after the warm-up, for the total", "at step 0"),
    # At -1, building it makes no step, and it is stepped before each use, as torch's once were.
    "counts_from": (0, 1, -1),
    # Whether the curve reaches its end on the last step that is used, or just after it.
    "ends_at": ("total", "total - 1"),
    "floor_is": ("the end of the curve", "a clamp"),
    "warms_from": ("zero", "the floor"),
}


def warmed_up(
    t: int,
    base_lr: float,
    *,
    shape: str,
    warmup: int = 0,
    total: float = np.inf,
    stable: int | None = None,
    cooldown: int | None = None,
    peak: float | None = None,
    start: float | None = None,
    floor: float = 0,
    floor_ratio: float = 0,
    power: float = 1,
    gamma: float = 0.1,
    period: int = 1,
    milestones: Sequence[int] = (),
    ramp: str,
    decay_starts: str,
    counts_from: int,
    ends_at: str,
    floor_is: str,
    warms_from: str,
) -> Any:
    """The lr after `t` steps. From the total on, each library goes its own way, so that is NaN."""
    t, peak = t + counts_from, base_lr if peak is None else peak
    floor = floor or floor_ratio * peak
    if cooldown is not None and stable is not None:
        total = warmup + stable + cooldown
    if not 0 <= t < total:
        return np.nan
    if t < warmup:
        start = (floor if warms_from == "the floor" else 0) if start is None else start
        done, due = t + (ramp == "(t + 1) / w"), warmup - (ramp == "t / (w - 1)")
        return linear(start, peak, done / due) if due else np.nan

    elapsed = t if decay_starts == "at step 0" else t - warmup
    length = total - warmup if decay_starts == "after the warm-up" else total
    progress = elapsed / max(1, length - (ends_at == "total - 1"))
    if cooldown is not None:
        # Warmup-stable-decay: Hu et al., "MiniCPM", 2024; Hägele et al., "Scaling laws and
        # compute-optimal training beyond fixed training durations", 2024.
        progress = max(0, 1 - (total - t) / cooldown)
    left = {
        "constant": 1,
        "linear": 1 - progress,
        "cosine": cosine(1, 0, progress),
        "one minus square root": 1 - np.sqrt(progress),
        "polynomial": (1 - progress) ** power,
        # Vaswani et al., "Attention is all you need", 2017.
        "inverse square root": np.sqrt(warmup / t) if warmup else np.nan,
        "exponential": gamma**elapsed,
        "step": gamma ** (elapsed // period),
        "multi-step": gamma ** sum(milestone <= elapsed for milestone in milestones),
    }[shape]
    return max(floor, peak * left) if floor_is == "a clamp" else linear(floor, peak, left)
