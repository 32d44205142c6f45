"""`capturable=True` equals the reference, and on a GPU so does a replayed CUDA graph."""

import contextlib
from collections.abc import Iterator

from optim_db import DTYPES
from optim_db.devices import device_type
from optim_db.options import Options
from optim_db.releases import reached

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesReference, Skipped
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.events.jump_to import late_in_bfloat16
from ...subjects.events.resume import from_old_checkpoint
from ...subjects.events.set_options import warmed_up, with_lr_change
from ...subjects.host.emulation import FakeCuda, HostReads
from ...subjects.host.machine import BUILD
from ...subjects.modes.graphed import Graphed
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, refuses
from ..shared.registry import check, no_mode, no_reference, own_protocol

SHAPES = [(7, 5)]
# From then on, torch refuses the CPU throughout, and puts a loaded count on its parameter's device.
MINDS_DEVICES = reached(BUILD, "2.3")
REFERENCE = MatchesReference()
READS = Skipped("it reads a number from the GPU, so no graph of it was recorded")


def wrong_device(cell: Cell) -> str | None:
    return (
        None
        if cell.device == "cpu" or device_type(cell.device).capturable
        else f"not on {cell.device}"
    )


@check(full=DTYPES, unless=[no_mode("capturable"), no_reference, own_protocol, wrong_device])
def capturable(cell: Cell) -> Iterator[Case]:
    for label, scenario in _scenarios(cell):
        yield Case(label, transforms.with_options(scenario, capturable=True), REFERENCE)
    # A fused kernel has no use for the flag.
    if cell.device == "cpu" and not cell.implementation.single_kernel and MINDS_DEVICES:
        plain = builders.build(cell, {"capturable": True}, shapes=[(3,), (2,)], steps=1)
        yield Case("on-cpu", plain, Asserts(refuses, {"raises": (AssertionError, RuntimeError)}))
        yield Case("partly-on-cpu", plain, Asserts(refuses_a_cpu_parameter), emulated=True)
    if MINDS_DEVICES:
        yield from _watched_for_reads(cell)
    if device_type(cell.device).graphs:
        yield from _graphed(cell)


def _watched_for_reads(cell: Cell) -> Iterator[Case]:
    """Cases that show what would keep a graph from being recorded."""
    for index, config in enumerate(builders.typical(cell)):
        tensors = builders.as_tensors(cell, config, any_impl=True)
        for name, change in {"numbers": {}, **{k: {k: v} for k, v in tensors.items()}}.items():
            scenario = _one_step(cell, {**config, **change})
            yield Case(f"reads-{name}-{index}", scenario, Asserts(never_waits_for_the_gpu))


def _one_step(cell: Cell, options: Options) -> Scenario:
    options, tags = {**options, "capturable": True}, {"watched for": "reads"}
    return builders.build(cell, options, shapes=[(3,)], steps=1, tags=tags)


def _graphed(cell: Cell) -> Iterator[Case]:
    """Cases that replay a graph. None records a read, as a failed capture damages the process."""

    def can_be_recorded(options: Options) -> bool:
        return not Asserts(never_waits_for_the_gpu).judge(_one_step(cell, options)).faults

    for index, config in enumerate(builders.typical(cell)):
        options = {**config, "capturable": True}
        details: Options = {"mode": Graphed(), "tags": {"CUDA graph": True}}
        fixed = builders.build(cell, options, shapes=[*SHAPES, (3,)], **details)
        yield Case(f"graph-{index}", fixed, REFERENCE if can_be_recorded(options) else READS)
        # A graph replays numbers as it recorded them, so only a tensor can change.
        tensors = builders.as_tensors(cell, config, any_impl=True)
        usable = {k: v for k, v in tensors.items() if can_be_recorded({**options, k: v})}
        if "lr" in tensors:
            changing = transforms.with_options(with_lr_change(fixed), **usable)
            yield Case(f"graph-tensors-{index}", changing, REFERENCE if "lr" in usable else READS)


def never_waits_for_the_gpu(params: Params, build: Build, closure_for: ClosureFor) -> None:
    optimizer = build(params)  # outside, so that tensor options pass for the GPU's too
    closure_for(params)()
    with FakeCuda() if params[0].is_cpu else contextlib.nullcontext():
        optimizer.step()  # a graph is recorded after a first step
        with HostReads() as reads:
            optimizer.step()
    assert not reads.seen, f"reads a number from the GPU, which no graph can: {sorted(reads.seen)}"


def refuses_a_cpu_parameter(params: Params, build: Build, closure_for: ClosureFor) -> None:
    closure_for(params)()
    with FakeCuda(params[1]):
        try:
            build(params).step()
            accepted = True
        except (AssertionError, RuntimeError):
            accepted = False
    assert not accepted, "accepted a parameter on the CPU, which no graph can hold"


def _scenarios(cell: Cell) -> Iterator[tuple[str, Scenario]]:
    plainest = builders.plainest(cell)
    for index, options in enumerate(builders.typical(cell)):
        scenario = with_lr_change(builders.build(cell, options, shapes=[*SHAPES, (3,)]))
        yield f"config-{index}", scenario
        # A graph replays numbers as it recorded them, so only a tensor can change.
        tensors = builders.as_tensors(cell, options, any_impl=True)
        with_tensors = transforms.with_options(scenario, **tensors)
        if tensors:
            yield f"tensors-{index}", with_tensors

    vectors = builders.as_tensors(cell, plainest, any_impl=True, length=1)
    if vectors and reached(BUILD, "2.8"):
        options, tags = {**plainest, **vectors}, {"tensors are": "vectors"}
        base = builders.build(cell, options, shapes=[()], steps=2, tags=tags)
        yield "vectors", base
        if grouped := transforms.set_on_its_group(base, vectors, plainest):
            yield "vectors-on-a-group", grouped
    if builders.can_warm_up(cell):
        yield "lr-zero", warmed_up(builders.build(cell, plainest, steps=2))
    if cell.dtype in ("float32", "float64"):
        plain = builders.build(cell, {**plainest, "capturable": True}, shapes=SHAPES)
        yield "default-bfloat16", late_in_bfloat16(plain)
        if cell.entry.newer_keys and MINDS_DEVICES:
            yield "old-file", late_in_bfloat16(from_old_checkpoint(plain))
        for index, edge in enumerate(cell.entry.edges):
            words = ", ".join(f"{name}={value}" for name, value in edge.items())
            yield (
                f"edge-{index}",
                builders.build(
                    cell,
                    {**plainest, **edge},
                    shapes=SHAPES,
                    gradients="nonzero",
                    steps=3,
                    tags={"edge": words},
                ),
            )
