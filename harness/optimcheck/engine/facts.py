"""A case's inputs as plain data, by which findings are matched, grouped and shown."""

import math
from collections.abc import Iterator
from typing import Any

from optim_db import AsTensor
from optim_db.options import Options, plain

from ..judging.laws import Case
from ..judging.outcome import Fault
from ..scenarios.scenario import Scenario, Step
from ..subjects.events.resume import Resume


def facts_of(scenario: Scenario) -> dict[str, Any]:
    """The options in force, and what is special about the scenario, as JSON holds them."""
    options = {**scenario.entry.defaults, **scenario.options}
    facts = {name: jsonable(plain(value)) for name, value in options.items()}
    facts["dimensions"] = max(len(param.shape) for param in scenario.params)
    facts["a 0-dim parameter"] = any(not param.shape for param in scenario.params)
    special: dict[str, dict[Any, None]] = {}
    for name, value in (
        *_of_options(scenario, options),
        *_of_tensors(scenario),
        *_of_events(scenario),
    ):
        special.setdefault(name, {})[value] = None
    for name, (value, *more) in special.items():
        facts[name] = " and ".join([value, *more]) if more else value
    return {**facts, **scenario.tags}


def _of_options(scenario: Scenario, options: Options) -> Iterator[tuple[str, Any]]:
    yield from (("given as a tensor", k) for k, v in options.items() if isinstance(v, AsTensor))
    for name, value in (item for group in scenario.groups for item in group.items()):
        if name in options and plain(value) != plain(options[name]):
            yield "set on a group", name
    if scenario.default_dtype != "float32":
        yield "default dtype", scenario.default_dtype


def _of_tensors(scenario: Scenario) -> Iterator[tuple[str, Any]]:
    sparse = "dense" in scenario.entry.gradients and scenario.is_sparse
    for param in scenario.params:
        own, grads = param.layout, param.grad_layout
        if sparse or (grads and "dense" not in scenario.entry.gradients):
            yield "sparse gradient", grads or "coalesced"
            grads = None
        if own or grads:
            part = "parameter and gradient" if own == grads else "parameter" if own else "gradient"
            yield "layout", f"{own or grads} {part}"
        if param.frozen:
            yield "a frozen parameter", True
        if not param.size:
            yield "empty parameter", True
        if param.dtype != scenario.params[0].dtype:
            yield "beside", "other dtypes"
    yield from scenario.kind.facts


def _of_events(scenario: Scenario) -> Iterator[tuple[str, Any]]:
    updated: set[str] = set()
    resumes = 0
    for event in scenario.events:
        if not isinstance(event, Step):
            yield from event.facts.items()
            resumes += isinstance(event, Resume)
        elif event.overflow:
            yield (
                "overflow on",
                "a later step" if updated >= event.grads.keys() else "the first step",
            )
        else:
            updated.update(event.grads)
    if resumes > 1:
        yield "resumed again", True


def facts_of_fault(fault: Fault, scenario: Scenario, facts: Options) -> dict[str, Any]:
    """A case's facts, with the size of the parameter that went wrong and of its error."""
    own: dict[str, float] = {"elements": scenario.param(fault.param).size} if fault.param else {}
    if fault.relative_error is not None:
        own["error"] = fault.relative_error
    return {**facts, **own}


def kwargs_of(scenario: Scenario) -> dict[str, Any]:
    return {name: jsonable(value) for name, value in scenario.kwargs.items()}


def also_in(case: Case) -> dict[str, list[Any]]:
    """Other values that have a part in the case: a twin's, a group's, or later ones."""
    scenario = case.scenario
    twins = case.law.twins(scenario)
    resumed = scenario.impls[1:]
    others: list[Options] = [
        *({"impl": impl} for impl in resumed or [scenario.impl or scenario.entry.impls[0].name]),
        *({"impl": twin.impl, **twin.options} for twin in twins),
        *({"dtype": param.dtype} for run in (scenario, *twins) for param in run.params),
        *(group for _, groups in scenario.timeline() for group in groups),
    ]
    own = {"impl": scenario.impl, "dtype": scenario.params[0].dtype, **facts_of(scenario)}
    also: dict[str, list[Any]] = {}
    for options in others:
        for name, given in options.items():
            value = jsonable(plain(given))
            if value != own.get(name) and value not in also.get(name, ()):
                also.setdefault(name, []).append(value)
    return {**also, "check": list(case.related)} if case.related else also


def jsonable(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return list(map(jsonable, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value)
    return value if isinstance(value, int | str | None) else repr(value)
