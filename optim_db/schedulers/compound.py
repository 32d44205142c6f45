"""Schedulers that are made of others."""

import functools
from typing import Any

from reference_impls import schedules

from .. import ErrorInput, SchedulerInfo, Since, Source
from ..options import meant, spelt
from .cyclic import WARM_RESTARTS
from .decaying import CONSTANT, COSINE, EXPONENTIAL, FALLING, HOME, LAMBDA, LINEAR, STEP


def part(entry: SchedulerInfo, **options: Any) -> Source:
    """A scheduler of the same optimizer, as an option of another."""
    assert entry.reference
    arguments = ["optimizer"] * entry.takes_optimizer + [spelt(options)]
    meaning = functools.partial(entry.reference, **{k: meant(v) for k, v in options.items()})
    return Source(f"{HOME}.{entry.name}({', '.join(arguments)})", meaning)


WARM_UP = part(LINEAR, start_factor=0.25, total_iters=3)
HOLD = part(CONSTANT, factor=0.5, total_iters=2)
DECAY = part(EXPONENTIAL, gamma=0.8)
STAIRS = part(STEP, step_size=2, gamma=0.5)
ANNEAL = part(COSINE, T_max=5, eta_min=0.01)
RESTARTS = part(WARM_RESTARTS, T_0=2, T_mult=2)
FOREIGN = Source(f"{HOME}.StepLR(torch.optim.SGD([torch.zeros(1)], lr=0.1), 2)")
PLATEAU = Source(f"{HOME}.ReduceLROnPlateau(optimizer)")
NO_SCHEDULER = Source("print")

CHAINED = SchedulerInfo(
    f"{HOME}:ChainedScheduler",
    reference=schedules.chained_scheduler,
    kwargs={"schedulers": [HOLD, DECAY]},
    axes={"schedulers": [[HOLD, DECAY], [WARM_UP, STAIRS, DECAY]]},
    accepts=[{"schedulers": [DECAY]}, Since("2.4", {"optimizer": Source("optimizer", ...)})],
    error_inputs=[
        ErrorInput({"schedulers": [DECAY, FOREIGN]}),
        ErrorInput({"schedulers": []}, since="2.4"),
        ErrorInput({"schedulers": [DECAY, PLATEAU]}, since="2.4"),
        ErrorInput({"schedulers": [DECAY, NO_SCHEDULER]}, TypeError, since="2.4"),
        ErrorInput({"optimizer": Source(f"{FOREIGN}.optimizer")}, since="2.4"),
    ],
    takes_optimizer=False,
    steps=6,
    chainable={},
    like_torch=True,
)
SEQUENTIAL = SchedulerInfo(
    f"{HOME}:SequentialLR",
    reference=schedules.sequential_lr,
    kwargs={"schedulers": [WARM_UP, ANNEAL], "milestones": [3]},
    axes={
        ("schedulers", "milestones"): [
            ([WARM_UP, ANNEAL], [3]),
            ([HOLD, RESTARTS], [1]),
            ([part(LAMBDA, lr_lambda=FALLING), STAIRS, ANNEAL], [2, 6]),
        ]
    },
    edges=[{"milestones": [0]}],
    accepts=[{"schedulers": [DECAY], "milestones": []}],
    error_inputs=[
        *(ErrorInput({"milestones": milestones}) for milestones in ([], [2, 4])),
        ErrorInput({"schedulers": [DECAY, FOREIGN]}),
        ErrorInput({"schedulers": [], "milestones": []}, match="at least one", since="2.4"),
        ErrorInput({"schedulers": [DECAY, PLATEAU]}, since="2.4"),
        ErrorInput({"schedulers": [DECAY, NO_SCHEDULER]}, TypeError, since="2.4"),
    ],
    steps=9,
    like_torch=True,
)

ENTRIES = (CHAINED, SEQUENTIAL)
