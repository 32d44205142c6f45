"""The rate, and any momentum that it cycles, follow the closed form."""

from collections.abc import Iterator
from typing import Any

from optim_db import SchedulerInfo, configs
from optim_db.releases import reached

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.host.machine import BUILD
from ...subjects.routine import Readings, Routine
from ...subjects.scheduler import LRS, Attach, NewOptimizer, rates, routine, scheduled
from ..shared.closed_forms import schedule_of
from ..shared.registry import of_schedulers


def no_reference(cell: Cell[SchedulerInfo]) -> str | None:
    return None if cell.entry.reference else "no reference"


@of_schedulers(no_reference)
def reference(cell: Cell[SchedulerInfo]) -> Iterator[RoutineCase]:
    entry, claim = cell.entry, cell.entry.claim
    # Libraries differ on whether a floor is the same for all groups, or in proportion.
    lrs, epochs = LRS[:1] if claim else LRS, range(entry.steps + 1)

    def case(label: str, run: Routine, epochs: Any, optional: bool = bool(claim)) -> RoutineCase:
        expected = schedule_of(entry, run.options, lrs, epochs)
        name, advice = (claim.name, claim.advice) if claim else ("the reference", "")
        return RoutineCase(label, [run], name, expected, optional=optional, advice=advice)

    judged = [axis for axis in entry.levels if axis[0].keys().isdisjoint(entry.unjudged)]
    chosen = configs.all_combinations(judged) if cell.full else configs.all_pairs(judged)
    off = dict(claim.turned_off) if claim else {}
    for index, options in enumerate([*chosen, {}]):
        plain = routine(entry, options | off).calling(scheduled, steps=entry.steps, lrs=lrs)
        yield case(f"config-{index}", plain, epochs)
        if entry.jumps:
            jumping = plain.calling(jumped, epochs=entry.jumps, lrs=lrs)
            landings = [t + more for t in entry.jumps for more in (0, 1)]
            yield case(f"jumps-{index}", jumping.tagged({"step": "given an epoch"}), landings)
    adam = routine(entry, configs.richest(judged) | off, "Adam")
    adam = adam.calling(scheduled, steps=entry.steps, lrs=lrs)
    # CyclicLR learnt to cycle betas in 2.3.
    yield case("betas", adam, epochs, optional=bool(claim) or not reached(BUILD, "2.3"))


def jumped(new_optimizer: NewOptimizer, attach: Attach, epochs: Any, lrs: Any) -> Readings:
    """After each jump, it also makes one plain step from there."""
    scheduler, readings = attach(optimizer := new_optimizer(*lrs)), []
    optimizer.step()
    for epoch in epochs:
        scheduler.step(epoch)
        readings.append(rates(optimizer))
        scheduler.step(*([epoch + 1] if epoch % 1 else []))
        readings.append(rates(optimizer))
    return readings
