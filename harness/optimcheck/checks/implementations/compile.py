"""A step under `torch.compile` equals the reference, or else the eager step."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace

from optim_db.releases import reached

from ...core.cell import Cell
from ...judging.laws import Case, Law, MatchesReference, MatchesTwin, OnceTraced, Skipped
from ...results.verdicts import TORCH_LIMIT
from ...scenarios import transforms
from ...scenarios.scenario import Scenario, StepMode
from ...subjects.events.set_options import warmed_up, with_lr_change
from ...subjects.host import torch_state
from ...subjects.host.machine import BUILD
from ...subjects.modes.as_if_compiled import AsIfCompiled
from ...subjects.modes.compiled import Compiled, CompilesItself
from ...subjects.runner import run
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.registry import check, needs_graph, own_protocol

SHAPES = [(7, 5), (3,)]
# It traces the optimizer as the default backend does, and needs no C++ compiler.
BACKEND = "aot_eager"
# The compiler lets a list of tensors stand for a list of numbers, where a kernel does not.
TENSORS_FOR_NUMBERS = re.compile(r"_foreach_\w+\(\) received an invalid combination")
OWN_KERNELS = "its own torch.compile is switched off, but under --profile full"
NEEDS_THE_COMPILER = "it has code that runs only when traced; --check compile traces it"


def not_traceable(cell: Cell) -> str | None:
    if subject_of(cell.entry).evaluates_loss:
        return "its step branches on the loss"
    if cell.implementation.triton and cell.device == "cpu":
        return "the compiler cannot trace Triton's interpreter"
    if cell.dtype in cell.entry.random and not cell.entry.reference:
        return "the compiler draws other random numbers"
    return None if "dense" in cell.entry.gradients else "torch.compile takes no sparse gradients"


@check(full=("float32",), unless=[own_protocol, needs_graph, not_traceable])
def compile(cell: Cell) -> Iterator[Case]:
    # Tracing is slow, so the gate does it once for each optimizer, unless it is asked by name.
    asked = cell.full or cell.check in cell.settings.checks
    if asked or cell.is_first_impl:
        base = builders.build(cell, builders.richest(cell), shapes=SHAPES[:1], steps=3)
        idle = transforms.without_grads(base, lambda number, _: number == 2)
        scenario = base if run(idle).crash else transforms.with_tags(idle, {"an idle step": True})
        # Unless it is asked for, only torch's own classes are said to compile, and only on the
        # CPU: the compiler knows some devices by name, and may not know this one.
        yield _traced("traced", scenario, asked or _is_torch_on_a_cpu(cell))
    if cell.entry.reference:
        yield from _against_the_reference(cell, asked)
    if cell.full or (cell.entry.uncompiled and cell.is_first_impl):
        yield from _with_inductor(cell)


def _with_inductor(cell: Cell) -> Iterator[Case]:
    own_shapes = [
        (shape, options) for shape in cell.entry.shapes for options in cell.entry.configs()[:2]
    ]
    for index, (shape, options) in enumerate([(SHAPES[0], builders.richest(cell)), *own_shapes]):
        label, scenario = (
            f"inductor-{index}",
            builders.build(cell, options, shapes=[shape], steps=3),
        )
        if not cell.full:
            yield Case(label, scenario, Skipped(OWN_KERNELS))
        elif cell.device == "cpu" and not shutil.which(os.environ.get("CXX", "c++")):
            yield Case(label, scenario, Skipped("Inductor needs a C++ compiler; set CXX"))
        elif cell.entry.uncompiled:
            own = replace(scenario, mode=CompilesItself(), tags={"compiled": "by itself"})
            yield Case(label, own, _best_law(scenario))
        else:
            yield _traced(label, scenario, _is_torch_on_a_cpu(cell), "inductor")


def _is_torch_on_a_cpu(cell: Cell) -> bool:
    return cell.entry.optim_cls.__module__.startswith("torch.") and cell.device == "cpu"


def _best_law(scenario: Scenario) -> Law:
    if scenario.entry.reference:
        return MatchesReference()
    return MatchesTwin("the eager step", lambda s: replace(s, mode=StepMode()))


def _traced(label: str, scenario: Scenario, promised: bool = True, backend: str = BACKEND) -> Case:
    tags = {"compiled": True} | ({} if backend == BACKEND else {"backend": backend})
    compiled = transforms.with_tags(replace(scenario, mode=Compiled(backend)), tags)
    refusal = torch_state.compiler_obstacle()
    law = Skipped(refusal, TORCH_LIMIT) if refusal else OnceTraced(_best_law(scenario))
    return Case(label, compiled, law, optional=not (promised and scenario.entry.reference))


def _against_the_reference(cell: Cell, asked: bool) -> Iterator[Case]:
    plainest, richest = builders.plainest(cell), builders.richest(cell)
    rich = with_lr_change(builders.build(cell, richest, shapes=SHAPES))
    scenarios = {
        "plainest": builders.build(cell, plainest, shapes=SHAPES, steps=2),
        "richest": rich,
    }
    if tensors := builders.as_tensors(cell, {"lr": richest.get("lr")}):
        scenarios["tensor-lr"] = transforms.with_options(rich, **tensors)

    traced = dict(scenarios) if asked else {}
    if asked and builders.can_warm_up(cell):
        traced["lr-zero"] = warmed_up(builders.build(cell, plainest, steps=2))

    # torch.optim has asked `torch.compiler.is_compiling` since then.
    as_if = scenarios if reached(BUILD, "2.6") else {}
    for label, scenario in as_if.items():
        told = replace(scenario, mode=AsIfCompiled(), tags={"compiled": "as if"})
        if not (crash := run(told).crash):
            yield Case(f"as-if-{label}", told, MatchesReference(), emulated=True)
        elif TENSORS_FOR_NUMBERS.search(crash.message):
            yield Case(f"as-if-{label}", told, Skipped(NEEDS_THE_COMPILER))
        else:
            traced[label] = scenario  # only the compiler can say whether the crash is real

    yield from (_traced(label, scenario) for label, scenario in traced.items())
