"""Foreseeing the memory that a case would take, from what the optimizer makes of small tensors."""

import contextlib
import math
from collections import deque
from dataclasses import replace

from ..core.caches import per_run
from ..scenarios import inputs
from ..scenarios.scenario import ParameterKind, Scenario, Step, StepMode
from .host import torch_state
from .host.operations import Operations
from .training import Training

#: Of the largest tensor that a case may lead to. Traces and references hold many copies of it.
MOST_ELEMENTS = 2**21
#: Of a sample. Its square is more than any other tensor that a step makes of it.
SIDE = 12


def obstacle(scenario: Scenario) -> str | None:
    """Why a scenario is too large for its optimizer. The entry's own shapes never are."""
    if scenario.entry.reference and scenario.entry.coupling == "element":
        return None
    shapes = {p.shape for p in scenario.params if p.size**2 > MOST_ELEMENTS}
    for shape in sorted(shapes.difference(scenario.entry.shapes)):
        size, side = math.prod(shape), max(shape)
        if squares_its_elements(scenario):
            return f"{size:,} elements are too costly, since it squares their number"
        if side**2 > MOST_ELEMENTS and _largest(_sample(scenario, (1, SIDE**2))) >= SIDE**4:
            return f"a side of {side:,} is too costly, since it squares that"
    return None


def squares_its_elements(scenario: Scenario) -> bool:
    """Whether it makes a matrix with a row and a column for each element of a parameter."""
    return _largest(_sample(scenario, (SIDE, SIDE))) >= SIDE**4


def _sample(scenario: Scenario, shape: inputs.Shape) -> Scenario:
    """Plain steps with the same options, on one small parameter."""
    first = scenario.params[0]
    shapes = (inputs.with_ndim(shape, scenario.entry.ndim),)
    params = inputs.params(shapes, (first.dtype,), first.device, "sample")
    sparse = "dense" not in scenario.entry.gradients
    steps: tuple[Step, ...] = inputs.steps(
        params, scenario.entry.steps, "sample", "nonzero", sparse
    )
    plain = replace(scenario, mesh=(), kind=ParameterKind(), mode=StepMode(), replies=())
    return replace(plain, params=params, events=steps, groups=scenario.groups[:1])


@per_run(64)
def _largest(sample: Scenario) -> int:
    seen = Operations()
    with torch_state.set_for(sample), contextlib.suppress(Exception), seen:  # a case will meet it
        deque(Training(sample).play(), maxlen=0)
    return seen.largest
