"""Running a scenario, and recording its trace."""

import contextlib
import functools
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import torch

from optim_db import codes
from optim_db.options import Options

from ..core.caches import per_run
from ..core.forking import Death
from ..scenarios.scenario import Scenario
from ..scenarios.trace import Crash, Frame, Trace
from . import footprint
from .code import reach
from .code.monitoring import Line
from .crashes import crash_of
from .host import ranks, torch_state
from .host.operations import Operations
from .training import Training

Item = Frame | Crash | None
#: What a rank sends back: its trace, and the lines that it ran.
Played = tuple[list[Item], set[Line]]


def run(scenario: Scenario) -> Trace:
    """The scenario's trace. Small ones are kept for the run, since several checks share them."""
    return run_afresh(scenario) if scenario.is_large else kept_trace(scenario)


def run_afresh(scenario: Scenario) -> Trace:
    if reason := footprint.obstacle(scenario):
        return Trace.holding([Crash(error="Not run", message=reason, place="", cause="too_large")])
    if scenario.mesh:
        return traces_by_rank(scenario)[0]
    if scenario.is_long:
        return Trace(lambda: _step_by_step(scenario))
    with torch_state.set_for(scenario):
        return Trace.holding(_played(scenario))


kept_trace = per_run(256)(run_afresh)


@per_run(4)
def traces_by_rank(scenario: Scenario) -> list[Trace]:
    """Each rank's trace, of whole tensors; or, if one rank fails, only that one's."""
    earlier: list[Item] = []
    own = ranks.kept(scenario.params[0].device, scenario.mesh)
    for stage in portable(scenario).stages:
        work = functools.partial(_on_a_rank, stage, reach.is_measured())
        results = own.call(math.prod(stage.mesh), work, _crash)
        # A later stage starts where the last ended, whatever its first frame says.
        played = [_after(earlier, _items(*result)) for result in results.items()]
        if isinstance((earlier := played[0])[-1], Crash):
            break
    return list(map(Trace.holding, played))


def portable(scenario: Scenario) -> Scenario:
    """Without what no rank needs of the entry, and pickle may be unable to send."""
    unused: Options = {"reference": None, "claim": None, "decay": None, "decorators": ()}
    return replace(scenario, entry=replace(scenario.entry, **unused))


def _on_a_rank(scenario: Scenario, measured: bool) -> Played:
    own = replace(scenario, draws=scenario.draws + torch.distributed.get_rank())
    with torch_state.isolated(), torch_state.set_for(own):
        torch.set_num_threads(1)
        if not measured or torch.distributed.get_rank():
            return list(_played(own)), set()
        with (lines := reach.Reach(own.entry)).measured():
            return list(_played(own)), set(lines.ran)


def _crash(played: Played) -> Crash | None:
    return last if isinstance(last := played[0][-1], Crash) else None


def _items(rank: int, result: Played | Death) -> list[Item]:
    if isinstance(result, Death):
        # Which rank hangs cannot be told from those that wait for it.
        place = "on its ranks" if result.code == codes.HUNG else f"on rank {rank}"
        return [Crash(error="A rank failed", message=result.symptom, place=place, code=result.code)]
    (*items, last), lines = result
    reach.also_ran(lines)
    return [
        *items,
        replace(last, place=f"{last.place}, on rank {rank}") if isinstance(last, Crash) else last,
    ]


def _after(earlier: list[Item], later: list[Item]) -> list[Item]:
    return earlier + (later[1:] if earlier and len(later) > 1 else later)


def _played(scenario: Scenario) -> Iterator[Frame | Crash | None]:
    training, last = Training(scenario), None
    try:
        for last in training.play():
            yield last
    except (Exception, SystemExit) as error:
        crash = crash_of(error, scenario.entry, new_input=training.new_input)
        if last and not scenario.mesh:  # reading a DTensor would wait for the other ranks
            # What it left may be past reading, as it is on a device that it broke.
            with contextlib.suppress(Exception):
                crash = replace(crash, before=last, after=training.frame({*last}))
        yield crash


def _step_by_step(scenario: Scenario) -> Iterator[Frame | Crash | None]:
    """Play it as it is read. Between steps, torch's switches are put back for its twin."""
    items = _played(scenario)
    with torch_state.fresh_for(scenario):
        while True:
            with torch_state.switched_for(scenario):
                try:
                    item = next(items)
                except StopIteration:
                    return
            yield item


def operations_in(scenario: Scenario) -> Operations:
    seen = Operations()
    with seen:
        deque(run_afresh(scenario), maxlen=0)
    return seen
