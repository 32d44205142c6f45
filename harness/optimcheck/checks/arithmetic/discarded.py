"""No statement computes a tensor and drops it, as `grad.add(p)` does where `add_` was meant."""

import inspect
import pathlib
from collections.abc import Iterator
from typing import Any

import torch

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, Skipped
from ...subjects.code import landmarks
from ...subjects.code.functions import TRAINING, functions_of
from ..shared import builders, variations
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check, has_reference


@check(full=("float32",), unless=[has_reference])
def discarded(cell: Cell) -> Iterator[Case]:
    suspects = list(landmarks.unused_results(cell.entry))
    scenarios = {"richest": variations.varied(cell, [])}
    if not functions_of(cell.entry, TRAINING):
        yield Case("richest", scenarios["richest"], Skipped("its step has no Python source"))
        return
    if suspects:  # each may be in a branch, and may be about something other than a tensor
        scenarios |= {f"config-{i}": scenario for i, scenario in enumerate(builders.ordinary(cell))}
        for variation, trial, _, works in variations.tried(cell):
            if works and not variation.on_group:
                scenarios[variation.label] = variations.varied(cell, [variation], trial.options)
    for label, scenario in scenarios.items():
        arguments = {"steps": len(scenario.steps), "suspects": suspects}
        yield Case(label, scenario, Asserts(uses_its_results, arguments))


def uses_its_results(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int, suspects: Any
) -> None:
    """`suspects` has the file, line and name of each call that the source makes no use of."""
    calls = set()

    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            caller: Any = inspect.currentframe().f_back  # type: ignore[union-attr]
            file = pathlib.Path(caller.f_code.co_filename).name
            calls.add((file, caller.f_lineno, getattr(func, "__name__", "")))
            return func(*args, **(kwargs or {}))

    optimizer = build(params)
    with Watching():
        for _ in range(steps):
            step(optimizer, closure_for(params))
    for file, line, name in suspects:
        assert (file, line, name) not in calls, (
            f"the result of {name}() is thrown away at {file} line {line}: was {name}_() meant?"
        )
