"""A step costs no more than its budget. Costs are counted and never timed, so they are exact."""

import collections
import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

import torch

from optim_db import configs
from optim_db.budget import limits_of
from optim_db.devices import device_type
from optim_db.options import Options

from ...core.cell import Cell
from ...judging.laws import Case, Skipped, WithinBudget
from ...results.verdicts import TORCH_LIMIT
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.host import torch_state
from ...subjects.host.emulation import FakeCuda
from ...subjects.host.machine import BUILD
from ...subjects.host.metering import Meter, Placing, tensors_in
from ...subjects.modes.compiled import CompilesItself
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params
from ..shared.registry import check, needs_graph, own_protocol
from .capturable import MINDS_DEVICES, wrong_device
from .compile import not_traceable

SHAPE, TENSORS = (32, 32), 8
UNDER_THE_COMPILER = ("graphs", "graph_breaks", "recompiles")


def varies(cell: Cell) -> str | None:
    return "its cost depends on the loss" if subject_of(cell.entry).evaluates_loss else None


def unseen(cell: Cell) -> str | None:
    return "torch cannot see Triton's kernels" if cell.implementation.triton else None


@check(full=("float32", "bfloat16"), unless=[own_protocol, needs_graph, varies, unseen])
def cost(cell: Cell) -> Iterator[Case]:
    for label, scenario in _eager(cell):
        limits = _limits(cell, scenario)
        own = {name: most for name, most in limits.items() if name not in UNDER_THE_COMPILER}
        yield Case(label, scenario, WithinBudget(count_a_step, own, {"fake": scenario.emulated}))
    if cell.dtype == "float32" and not not_traceable(cell):
        yield from _compiled(cell)


def _limits(cell: Cell, scenario: Scenario) -> dict[str, float]:
    return limits_of(cell.entry.budgets, cell, BUILD, {**cell.entry.defaults, **scenario.options})


def _eager(cell: Cell) -> Iterator[tuple[str, Scenario]]:
    entry, plainest = cell.entry, builders.plainest(cell)
    shapes = [next(iter(entry.shapes), SHAPE)] * TENSORS

    def build(options: Options, **details: Any) -> Scenario:
        params = builders.parameters(cell, shapes, **details)
        return builders.build(cell, options, params=params, steps=1)

    yield "plainest", (plain := build(plainest))
    if builders.richest(cell) != plainest:
        yield "richest", build(builders.richest(cell))
    if cell.among_few or cell.standalone:
        for index, options in enumerate(configs.one_at_a_time(entry.levels)):
            # Another value of a number that is already on costs the same.
            if any(_kind(value) != _kind(plainest[name]) for name, value in options.items()):
                yield f"option-{index}", build(options)
    # A loop is slow to count, and nobody captures one for its speed.
    wanted = cell.among_few or cell.standalone or cell.implementation.kernels != "forloop"
    if wanted and "capturable" in entry.modes and not wrong_device(cell) and MINDS_DEVICES:
        yield "capturable", build({**plainest, "capturable": True})
    if cell.implementation.kernels == "foreach" or (cell.impl == "foreach" and entry.claim):
        turned = transforms.with_params(plain, layout="transposed", grad_layout="transposed")
        yield "transposed", turned
        if "float64" in entry.dtypes and "float64" in device_type(cell.device).dtypes:
            mixed = build(plainest, dtypes=[cell.dtype, "float64"] * (TENSORS // 2))
            yield "two-dtypes", mixed


def _kind(value: Any) -> Any:
    return value if isinstance(value, str) else bool(value)


def _compiled(cell: Cell) -> Iterator[Case]:
    """Tracing is slow. So unless it is asked for, only the body of the foreach step is traced."""
    entry, plainest = cell.entry, builders.plainest(cell)
    tensor = builders.as_tensors(cell, {"lr": plainest.get("lr")})
    ways = {"compiled": {"scheduler": bool(tensor), "closure": True, "hooks": False}}
    if cell.full or cell.check in cell.settings.checks:
        ways["compiled-with-hooks"] = {**ways["compiled"], "hooks": True}
        ways["compiled-plainly"] = dict.fromkeys(ways["compiled"], False)
    elif cell.impl != (entry.impl_with("foreach") or entry.impls[0]).name:
        return
    for label, way in ways.items():
        options = {**plainest, **(tensor if way["scheduler"] else {})}
        tags = {"compiled": True} | {f"with {name}": True for name in way if way[name]}
        details: Options = {"mode": CompilesItself(), "tags": tags}
        scenario = builders.build(cell, options, shapes=[(3, 2)], steps=1, **details)
        limits = {k: v for k, v in _limits(cell, scenario).items() if k in UNDER_THE_COMPILER}
        if way["hooks"]:  # torch's wrappers break the graph on purpose
            limits.pop("graph_breaks", None)
        if obstacle := torch_state.compiler_obstacle():
            yield Case(label, scenario, Skipped(obstacle, TORCH_LIMIT))
        elif limits or cell.settings.fingerprints or cell.standalone:
            yield Case(label, scenario, WithinBudget(count_compiles, limits, way))


def count_a_step(params: Params, build: Build, closure_for: ClosureFor, fake: bool) -> Any:
    """The second step, on all the parameters. A run on two shows what grows with their number."""

    def metered(own: Params) -> Meter:
        closure_for(params)()
        (meter := Meter()).adopt(tensors_in([own, [p.grad for p in own]]))
        with FakeCuda() if fake else contextlib.nullcontext(), Placing(meter), meter:
            (optimizer := build(own)).step()
            meter.restart(peaks=own is params)
            optimizer.step()
        return meter

    few, whole = metered(params[:2]), metered(params)
    size, more = sum(p.numel() * p.element_size() for p in params), len(params) - 2
    lines: Any = {
        "state": {line: n / size for line, n in whole.kept.items()},
        "temporaries": {line: n / size for line, n in (whole.peak - whole.kept).items()},
        "launches": whole.launches,
        "launches_per_tensor": {k: n / more for k, n in (whole.launches - few.launches).items()},
        "reads": whole.reads,
    }
    counts: Any = {name: round(sum(shares.values()), 2) for name, shares in lines.items()}
    counts["temporaries"] = round((whole.peak.total() - whole.kept.total()) / size, 2)
    return counts, lines


def count_compiles(
    params: Params,
    build: Build,
    closure_for: ClosureFor,
    scheduler: bool,
    closure: bool,
    hooks: bool,
) -> Any:
    """The first two steps may differ. Whatever is compiled in the next three is a recompile."""
    from torch._dynamo.utils import counters, guard_failures

    optimizer, graphs = build(params), []
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5) if scheduler else None

    def backend(graph: Any, _: Any) -> Any:
        graphs.append(graph)
        return graph

    def is_its_own(step: Any) -> bool:
        return hooks or step.__globals__["__name__"] != "torch.optim.optimizer"

    body = inspect.unwrap(type(optimizer).step, stop=is_its_own)
    step = torch.no_grad()(torch.compile(body, backend=backend))
    counters.clear()
    closure_for(params)()
    for number in range(5):
        if number == 2:
            counts = {"graphs": len(graphs), "graph_breaks": len(counters["graph_break"])}
            breaks = [reason.strip().partition("\n")[0] for reason in counters["graph_break"]]
            guard_failures.clear()
        step(optimizer, *[lambda: 1.0] * closure)
        if schedule:
            schedule.step()
    failed = [(code, why) for code, own in guard_failures.items() for why in own]
    causes = [f"{code.co_name}(): {why}".partition("\n")[0] for code, why in failed]
    lines = {"graph_breaks": collections.Counter(breaks), "recompiles": dict.fromkeys(causes, 1)}
    return counts | {"recompiles": len(graphs) - counts["graphs"]}, lines
