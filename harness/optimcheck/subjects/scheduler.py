"""A scheduler under test: how it is built, stepped and read. Scripts quote these functions."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from torch.optim import Optimizer

from optim_db import SchedulerInfo
from optim_db.options import Options, spelt

from .routine import UNDER_TEST, Readings, Routine

#: The fixtures. The first takes an lr for each group, and the second changes to the options.
type NewOptimizer = Callable[..., Optimizer]
type Attach = Callable[..., Any]
type Advance = Callable[[Any, int], None]

BASE_LR = 0.1
#: Of two groups.
LRS = (BASE_LR, 0.06)
OPTIMIZERS = {
    "SGD": "momentum=0.9",
    "Adam": "betas=(0.9, 0.99)",
    "Adagrad": "lr_decay=0",
}
#: It gets better and worse by a quarter exactly, by more and by less, and then stands still.
METRICS = [2, 1.75, 1.5, 2.25, 2.5, 1, 3.5, 0.9, 3.7, 0.6, 4.2, 0.59991, 4.7, *[2] * 13]


def metrics_of(entry: SchedulerInfo) -> list[float]:
    """One for each step. torch counts a NaN as no better, even if it comes first."""
    metrics = itertools.chain([math.nan] * entry.like_torch, itertools.cycle(METRICS))
    return list(itertools.islice(metrics, entry.steps))


def routine(entry: SchedulerInfo, options: Options, optimizer: str = "SGD") -> Routine:
    """A plain run. `Routine.calling` makes others of the same scheduler."""
    options = {**entry.kwargs, **options}
    metrics = str(metrics_of(entry)).replace("nan", "math.nan")
    given = {"epoch": "step", "metric": f"{metrics}[(step - 1) % {entry.steps}]"}
    first = "optimizer, " * entry.takes_optimizer
    fixtures = f"""\
def new_optimizer(*lrs):
    groups = [dict(params=[torch.zeros(1)], lr=lr) for lr in lrs or [{BASE_LR}]]
    return torch.optim.{optimizer}(groups, lr={BASE_LR}, {OPTIMIZERS[optimizer]})
def attach(optimizer, **changes):
    return {UNDER_TEST}({first}**dict({spelt(options)}) | changes)
def advance(scheduler, step):
    scheduler.step({", ".join(given[name] for name in entry.step_takes)})
"""
    tags = {} if optimizer == "SGD" else {"optimizer": optimizer}
    return Routine(entry, options, fixtures, scheduled, {"steps": entry.steps}, tags)


def scheduled(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int, lrs: Any = ()
) -> Readings:
    optimizer = new_optimizer(*lrs)
    return train(optimizer, attach(optimizer), advance, 0, steps)


def train(optimizer: Optimizer, scheduler: Any, advance: Advance, done: int, last: int) -> Readings:
    """The rates after `done` steps, and after each of the others."""
    readings = [rates(optimizer)]
    optimizer.step()
    for step in range(done + 1, last + 1):
        advance(scheduler, step)
        readings.append(rates(optimizer))
    return readings


def rates(optimizer: Optimizer) -> dict[str, float]:
    found = {}
    for index, group in enumerate(optimizer.param_groups):
        own = group.get("betas") or [group.get("momentum", 0)]
        for name, value in zip(("lr", "momentum", "beta2"), (group["lr"], *own), strict=False):
            found[f"{name} of group {index}" if index else name] = float(value)
    return found
