"""At the ends of each option's range, it gives a finite rate that is right, or refuses clearly."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from optim_db import SchedulerInfo
from optim_db.options import Options, spelt

from ...core.cell import Cell
from ...judging.outcome import Fault
from ...judging.routines import RoutineCase, played
from ...subjects.code.signature import parameters_of
from ...subjects.routine import Readings
from ...subjects.scheduler import BASE_LR, Advance, Attach, NewOptimizer, routine, scheduled, train
from ..shared.closed_forms import configs_of, schedule_of
from ..shared.registry import of_schedulers


@of_schedulers()
def extremes(cell: Cell[SchedulerInfo]) -> Iterator[RoutineCase]:
    entry = cell.entry

    def case(
        label: str, options: Options, tags: Options, lr: float = BASE_LR, **how: Any
    ) -> RoutineCase:
        run = routine(entry, options).calling(stays_in_range, steps=entry.steps, lr=lr).tagged(tags)
        if not entry.reference or entry.claim:  # libraries differ at the ends, and none is wrong
            return RoutineCase(label, [run], **how)
        expected = schedule_of(entry, run.options, [lr], range(entry.steps + 1))
        return RoutineCase(label, [run], "the reference", expected, **how)

    if not entry.reference or entry.claim:
        for index, options in enumerate(configs_of(entry)):
            yield case(f"config-{index}", options, {}, optional=bool(options))
    ends: list[Any] = [*entry.accepts, *entry.edges]
    for index, options in enumerate(ends):
        # A refusal comes when it is built, and not deep into a run; unless that passes its end.
        refused = isinstance(played(routine(entry, options).calling(scheduled, steps=1)), Fault)
        optional = index >= len(entry.accepts) and (refused or entry.ends)
        yield case(f"edge-{index}", options, {"edge": spelt(options)}, optional=optional)
    yield case("lr-zero", {}, {"edge": "lr=0"}, lr=0.0, optional=not entry.like_torch)

    if _metric_is_optional(entry):
        run = routine(replace(entry, step_takes=entry.step_takes[:-1]), {})
        run = run.calling(stays_finite, steps=entry.steps).tagged({"stepped": "with no metric"})
        yield RoutineCase("no-metric", [run], optional=True)

    plain, tags = routine(entry, {}), {"stepped": "past its end"}
    if entry.ends:
        yield RoutineCase(
            "end", [plain.calling(refuses_to_go_on, steps=entry.steps + 1).tagged(tags)]
        )
    else:
        longer = plain.calling(stays_finite, steps=3 * entry.steps).tagged(tags)
        yield RoutineCase("past-the-end", [longer], optional=True)


def _metric_is_optional(entry: SchedulerInfo) -> bool:
    if "metric" not in entry.step_takes:
        return False
    arguments = [*parameters_of(entry.lineage[0].step).values()]  # type: ignore[attr-defined]
    metric = arguments[len(entry.step_takes)]
    return metric.default is not metric.empty


def stays_in_range(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int, lr: float
) -> Readings:
    optimizer = new_optimizer(lr)
    readings = train(optimizer, attach(optimizer), advance, 0, steps)
    for step, each in enumerate(readings):
        assert math.isfinite(each["lr"]), f"[not_finite] the lr is not finite: after {step} steps"
        assert each["lr"] > -1e-12, f"[negative_lr] the lr is negative: after {step} steps"
    return readings


def stays_finite(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int
) -> Readings:
    optimizer = new_optimizer()
    readings = train(optimizer, attach(optimizer), advance, 0, steps)
    for step, each in enumerate(readings):
        assert math.isfinite(each["lr"]), f"[not_finite] the lr is not finite: after {step} steps"
    return readings


def refuses_to_go_on(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int
) -> None:
    scheduler = attach(optimizer := new_optimizer())
    train(optimizer, scheduler, advance, 0, steps)
    with contextlib.suppress(ValueError):
        advance(scheduler, steps + 1)
        raise AssertionError("[accepted] made a step after its last")
