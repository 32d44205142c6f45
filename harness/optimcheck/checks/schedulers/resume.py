"""Every way to resume, after any step, is the same as never stopping."""

import io
import re
from collections.abc import Iterator
from typing import Any

import torch

from optim_db import SchedulerInfo, Source, configs
from reference_impls.signatures import get_signature

from ...core.cell import Cell
from ...judging.outcome import Fault
from ...judging.routines import RoutineCase, played
from ...subjects.routine import Readings, Routine
from ...subjects.scheduler import Advance, Attach, NewOptimizer, routine, scheduled, train
from ..shared.registry import of_schedulers

OVERWRITTEN = (
    "torch documents that building a scheduler overwrites the lr; to resume, build it before "
    "the optimizer is loaded"
)


def no_state_dict(cell: Cell[SchedulerInfo]) -> str | None:
    names = ("state_dict", "load_state_dict")
    saves = any(hasattr(cls, name) for cls in cell.entry.lineage for name in names)
    return None if saves else "no state_dict"


@of_schedulers(no_state_dict)
def resume(cell: Cell[SchedulerInfo]) -> Iterator[RoutineCase]:
    entry, richest = cell.entry, configs.richest(cell.entry.levels)
    ways = {"state_dict": loaded, "optimizer first": loaded_after_building}
    if "last_epoch" in get_signature(entry.optim_cls).parameters:
        ways["last_epoch"] = built_at_its_epoch
    for index, options in enumerate(entry.configs()[: None if cell.full else 4]):
        plain = _past_its_end(routine(entry, options))
        for way, function in ways.items():
            runs = list(_stopping(plain.tagged({"resumed by": way}), function))
            free = way == "optimizer first" and not entry.loads_in_any_order
            label, limit = f"{way.replace(' ', '-')}-{index}", OVERWRITTEN if free else None
            yield RoutineCase(label, runs, "never stopping", plain, limit=limit)

    # Code that is given as an option is not saved.
    as_data = [own for own in entry.configs() if not re.search(r"lambda |\(optimizer", repr(own))]
    plain = routine(entry, as_data[-1] if as_data else richest)
    midway = {"stop": entry.steps // 2, "steps": entry.steps}
    others = {"file": plain.calling(loaded_from_a_file, **midway)}
    others["the same state twice"] = plain.calling(loaded_twice, **midway)
    if entry.like_torch and as_data:
        others["a scheduler with other options"] = plain.calling(loaded, **midway, other=as_data[0])
    for way, run in others.items():
        label = way.split()[-1]
        yield RoutineCase(label, [run.tagged({"resumed by": way})], "never stopping", plain)
    plain = routine(entry, richest)
    for name, value in richest.items():
        if isinstance(value, Source) and value.text.startswith("lambda") and entry.like_torch:
            never = plain.calling(with_a_callable, option=name, stop=0, steps=entry.steps)
            run = never.calling(with_a_callable, option=name, **midway)
            tags = {"resumed by": "state_dict", name: "a callable object"}
            yield RoutineCase("callable", [run.tagged(tags)], "never stopping", never)


def _past_its_end(plain: Routine) -> Routine:
    """A probed scheduler's length is its run's, and it may go on with another rule."""
    longer = plain.calling(scheduled, steps=plain.arguments["steps"] + 3)
    return longer if plain.entry.claim and not isinstance(played(longer), Fault) else plain


def _stopping(plain: Routine, function: Any) -> Iterator[Routine]:
    """One that stops after each step. Known defects go by whether the rate changes there."""
    steps, readings = plain.arguments["steps"], played(plain)
    for stop in range(1, steps):
        flat = isinstance(readings, Fault) or readings[stop]["lr"] == readings[stop - 1]["lr"]
        tags = {} if flat else {"where the lr changes": True}
        yield plain.calling(function, stop=stop, steps=steps).tagged(tags)


def stopped(new_optimizer: NewOptimizer, attach: Attach, advance: Advance, stop: int) -> Any:
    """The rates before the last step's, and the state of the optimizer and of the scheduler."""
    scheduler = attach(optimizer := new_optimizer())
    earlier = train(optimizer, scheduler, advance, 0, stop)[:-1]
    return earlier, optimizer.state_dict(), scheduler.state_dict()


def loaded(
    new_optimizer: NewOptimizer,
    attach: Attach,
    advance: Advance,
    stop: int,
    steps: int,
    other: Any = (),
) -> Readings:
    earlier, optimizer_state, scheduler_state = stopped(new_optimizer, attach, advance, stop)
    scheduler = attach(optimizer := new_optimizer(), **dict(other))
    optimizer.load_state_dict(optimizer_state)
    scheduler.load_state_dict(scheduler_state)
    return [*earlier, *train(optimizer, scheduler, advance, stop, steps)]


def loaded_after_building(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, stop: int, steps: int
) -> Readings:
    earlier, optimizer_state, scheduler_state = stopped(new_optimizer, attach, advance, stop)
    (optimizer := new_optimizer()).load_state_dict(optimizer_state)
    (scheduler := attach(optimizer)).load_state_dict(scheduler_state)
    return [*earlier, *train(optimizer, scheduler, advance, stop, steps)]


def built_at_its_epoch(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, stop: int, steps: int
) -> Readings:
    earlier, optimizer_state, _ = stopped(new_optimizer, attach, advance, stop)
    (optimizer := new_optimizer()).load_state_dict(optimizer_state)
    scheduler = attach(optimizer, last_epoch=stop - 1)
    return [*earlier, *train(optimizer, scheduler, advance, stop, steps)]


def loaded_from_a_file(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, stop: int, steps: int
) -> Readings:
    earlier, *states = stopped(new_optimizer, attach, advance, stop)
    torch.save(states, file := io.BytesIO())
    optimizer_state, scheduler_state = torch.load(io.BytesIO(file.getvalue()))
    scheduler = attach(optimizer := new_optimizer())
    optimizer.load_state_dict(optimizer_state)
    scheduler.load_state_dict(scheduler_state)
    return [*earlier, *train(optimizer, scheduler, advance, stop, steps)]


def loaded_twice(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, stop: int, steps: int
) -> Readings:
    """As when a run goes back to the checkpoint that it began from."""
    earlier, optimizer_state, scheduler_state = stopped(new_optimizer, attach, advance, stop)
    scheduler = attach(optimizer := new_optimizer())
    for _ in range(2):
        optimizer.load_state_dict(optimizer_state)
        scheduler.load_state_dict(scheduler_state)
        later = train(optimizer, scheduler, advance, stop, steps)
    return [*earlier, *later]


def with_a_callable(
    new_optimizer: NewOptimizer,
    attach: Attach,
    advance: Advance,
    option: str,
    stop: int,
    steps: int,
) -> Readings:
    """torch saves the attributes of a callable object, though not a function."""

    class Factor:
        def __init__(self, first: float) -> None:
            self.first = first

        def __call__(self, epoch: int) -> float:
            return self.first / (1 + epoch)

    scheduler = attach(optimizer := new_optimizer(), **{option: Factor(0.9)})
    earlier = train(optimizer, scheduler, advance, 0, stop)[:-1]
    if stop:
        optimizer_state, scheduler_state = optimizer.state_dict(), scheduler.state_dict()
        scheduler = attach(optimizer := new_optimizer(), **{option: Factor(0.5)})
        optimizer.load_state_dict(optimizer_state)
        scheduler.load_state_dict(scheduler_state)
    return [*earlier, *train(optimizer, scheduler, advance, stop, steps)]
