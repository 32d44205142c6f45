"""A step on several ranks, of DTensors or of replicas, equals the step in one process."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from optim_db import codes
from optim_db.options import Options
from optim_db.releases import reached

from ...core.cell import Cell
from ...core.formats import rounded
from ...judging.laws import Case, MatchesUnsharded, ReplicasAgree, Skipped
from ...results.verdicts import LEFT_OUT
from ...scenarios import transforms
from ...scenarios.inputs import Shape
from ...scenarios.scenario import Array, Scenario, StepMode
from ...subjects.events.distributed_checkpoint import RestartFromFiles, SaveFiles
from ...subjects.host import ranks
from ...subjects.host.machine import BUILD
from ...subjects.kinds.module import NN_PARAMETERS
from ...subjects.modes.fully_sharded import fully_sharded
from ...subjects.runner import portable, run
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.registry import check, unusual_steps

Placed = tuple[Shape, tuple[int | str, ...]]

#: For two ranks.
PLACEMENTS: dict[str, Placed] = {
    "even": ((6, 4), (0,)),
    "uneven": ((5, 3), (0,)),
    "empty": ((1, 3), (0,)),
    "columns": ((4, 5), (1,)),
    "replicate": ((3, 4), ("replicate",)),
    "partial": ((3, 4), ("partial",)),
}
VECTORS: list[Placed] = [((4,), (0,)), ((5,), (0,))]
MIXED = [PLACEMENTS["empty"], PLACEMENTS["columns"], PLACEMENTS["partial"], VECTORS[-1]]
PLAIN: Placed = ((3, 2), ())
#: For two ranks by two, as FSDP makes them beside replication and beside tensor parallelism.
ON_A_GRID: list[Placed] = [((5, 4), ("replicate", 0)), ((4, 6), (0, 1))]
#: Two linear layers. On three ranks, the second leaves one rank empty.
MODEL: list[Shape] = [(7, 4), (7,), (2, 7), (2,)]
STEPS = 2
RARE = Skipped("a run of many optimizers leaves this to --check sharded", LEFT_OUT)


def no_ranks(cell: Cell) -> str | None:
    return ranks.obstacle(cell.device)


def draws_at_random(cell: Cell) -> str | None:
    random = "float32" in cell.entry.random
    return "it draws random numbers, which no two shardings draw alike" if random else None


@check(full=("float32",), unless=[no_ranks, unusual_steps, draws_at_random])
def sharded(cell: Cell) -> Iterator[Case]:
    for case in _cases(cell):
        if _leaves_a_rank_empty(case.scenario):
            tagged = transforms.with_tags(case.scenario, {"an empty shard": True})
            case = replace(case, scenario=tagged)
        obstacle = _obstacle(case.scenario, cell.device)
        # Only a class that needs a process group is given plain replicas.
        optional = not (cell.entry.dtensors or "replicated" in case.scenario.tags)
        yield replace(case, law=Skipped(obstacle) if obstacle else case.law, optional=optional)


def _obstacle(scenario: Scenario, device: str) -> str | None:
    most = max(math.prod(stage.mesh) for stage in scenario.stages)
    module = scenario.entry.optim_cls.__module__
    return ranks.obstacle(device, most) or ranks.unsendable(portable(scenario), module, device)


def _raises(scenario: Scenario, device: str) -> bool:
    crash = None if _obstacle(scenario, device) else run(scenario).crash
    return bool(crash and crash.code == codes.RAISED)


def _leaves_a_rank_empty(scenario: Scenario) -> bool:
    in_rows = (p for p in scenario.params if 0 in p.placements or scenario.mode != StepMode())
    return any(param.shape[0] < scenario.mesh[0] for param in in_rows)


def _cases(cell: Cell) -> Iterator[Case]:
    richest, law = builders.richest(cell), MatchesUnsharded()
    if subject_of(cell.entry).uses_ranks:
        replicas = builders.build(cell, richest, shapes=[(4, 3)] * 4, steps=STEPS)
        for count in (2, 3):
            tags = {"replicated": f"on {count} ranks"}
            yield Case(f"ranks-{count}", replace(replicas, mesh=(count,), tags=tags), law)

    thorough = cell.among_few or cell.standalone
    every = [*PLACEMENTS.values(), *VECTORS] if thorough else MIXED
    # Where a reference shows that no element depends on another, which side is cut cannot matter.
    by_element = cell.entry.reference and cell.entry.coupling == "element"
    mixed = _placed(cell, richest, every[::2] if by_element and not thorough else every, "mixed")
    yield Case("mixed", mixed, law)
    # A crash on one placement would hide a wrong number on another, and a large eps a wrong norm.
    if cell.full or (thorough and _raises(mixed, cell.device)):
        for name, placed in PLACEMENTS.items():
            yield Case(name, _placed(cell, richest, [placed], name), law)
    if cell.entry.ndim in (None, 1):
        vectors = _placed(cell, builders.plainest(cell), VECTORS, "vectors")
        yield Case(
            "vectors", vectors, law if thorough or cell.entry.coupling != "element" else RARE
        )
    yield from (case if thorough else replace(case, law=RARE) for case in _rarer(cell))
    if cell.full:
        yield Case("grid", _placed(cell, richest, ON_A_GRID, "a 2-D mesh", (2, 2)), law)
        stopped = replace(_placed(cell, richest, [PLACEMENTS["even"]], "even"), kind=NN_PARAMETERS)
        for count in (3, 1):
            words = {"resumed by": f"distributed files, on {count} of 2 ranks"}
            restarted = transforms.midway(stopped, SaveFiles(), RestartFromFiles(count), **words)
            yield Case(f"restarted-on-{count}", restarted, law)


def _rarer(cell: Cell) -> Iterator[Case]:
    plainest, richest, law = builders.plainest(cell), builders.richest(cell), MatchesUnsharded()
    if cell.full or cell.entry.coupling != "element":
        yield Case("plainest", _placed(cell, plainest, MIXED, "mixed"), law)
    beside = _placed(cell, richest, [PLACEMENTS["even"], PLAIN], "beside a plain tensor")
    yield Case("beside-plain", beside, law)
    for shape in cell.entry.shapes:
        # Twice the rows, so that each rank's part is as large as the entry asks for.
        large = _placed(
            cell, plainest, [((2 * shape[0], *shape[1:]), (0,))], "a shape of its entry"
        )
        yield Case(f"at-{'x'.join(map(str, shape))}", large, law)
    for index, options in enumerate(cell.entry.keeps_small_updates):
        half = replace(cell, dtype="bfloat16", entry=replace(cell.entry, random=["bfloat16"]))
        rounding = _placed(half, {**plainest, **options}, [((8, 8), ("replicate",))], "replicate")
        yield Case(f"own-seeds-{index}", rounding, ReplicasAgree())

    shapes = [shape for shape in MODEL if cell.entry.ndim in (None, len(shape))]
    model = builders.build(
        cell, richest, shapes=shapes, steps=STEPS, tags={"sharded": "by fully_shard"}
    )
    # With few bits and a factor of 3, the mean over three ranks is exact.
    model = transforms.map_grads(model, lambda _, __, grad: 3 * rounded(grad / 3, "bfloat16"))
    # It is public from 2.6 on, but until 2.9 it raises on the CPU, or gives wrong gradients there.
    since = "2.9" if cell.device == "cpu" else "2.6"
    too_old = Skipped(f"fully_shard works on {cell.device} from torch {since} on")
    yield Case("fully-shard", fully_sharded(model, 3), law if reached(BUILD, since) else too_old)


def _placed(
    cell: Cell, options: Options, placed: Sequence[Placed], words: str, mesh: tuple[int, ...] = (2,)
) -> Scenario:
    placed = [(shape, how) for shape, how in placed if cell.entry.ndim in (None, len(shape))]
    params = builders.parameters(cell, [shape for shape, _ in placed])
    params = tuple(
        replace(param, value=_lopsided(param.value), placements=how)
        for param, (_, how) in zip(params, placed, strict=True)
    )
    scenario = builders.build(
        cell, options, params=params, steps=STEPS, mesh=mesh, tags={"sharded": words}
    )
    # Gathering the shards costs more than a step does.
    scenario = transforms.map_steps(scenario, lambda n, step: replace(step, watched=n == STEPS))
    return transforms.map_grads(scenario, lambda _, __, grad: _lopsided(grad))


def _lopsided(values: Array) -> Array:
    """The later half of each side is larger, so that no rank's norm is near that of the whole."""
    for index, side in zip(np.indices(values.shape), values.shape, strict=True):
        values = values * np.where(2 * index < side, 0.25, 1)
    return values
