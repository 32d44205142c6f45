"""The smallest scenario that still fails: fewer steps, tensors, options and elements."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from ...core.formats import rounded
from ...core.shrinking import shrunk
from ...scenarios import transforms
from ...scenarios.scenario import Array, Param, Scenario, Step

Simpler = Callable[[Scenario], Iterator[Scenario]]


def smallest(
    scenario: Scenario, fails: Callable[[Scenario], bool], *, data_only: bool, tries: int
) -> Scenario:
    """Shrink a scenario while it fails. With `data_only`, its options and parameters stay."""
    passes: list[Simpler] = [_fewer_elements, _plainer_values]
    if not data_only:
        passes = [_fewer_events, _fewer_parameters, _fewer_options, *passes]
    left, start = iter(range(tries)), None
    while start is not scenario:
        start = scenario
        for simpler in passes:
            scenario = shrunk(scenario, simpler, fails, left)
    return scenario


def _fewer_events(scenario: Scenario) -> Iterator[Scenario]:
    events = scenario.events
    length = len(events) // 2
    while length:
        for start in range(len(events) - length, -1, -length):
            kept = [*events[:start], *events[start + length :]]
            steps = [(i, event) for i, event in enumerate(kept) if isinstance(event, Step)]
            # What follows a step may work on the state that it made, so a step must still lead.
            if steps and steps[0][0] <= start:
                index, last = steps[-1]
                kept[index] = replace(last, watched=True)
                yield replace(scenario, events=tuple(kept))
        length //= 2


def _fewer_parameters(scenario: Scenario) -> Iterator[Scenario]:
    names = [param.name for param in scenario.params]
    candidates = [[name] for name in names[:8]] if len(names) > 1 else []
    if len(names) > 2:
        candidates += [[other for other in names if other != name] for name in names[:8]]
    for kept in candidates:
        smaller = transforms.only(scenario, kept)
        groups = {param.group for param in smaller.params}
        if len(groups) == len(scenario.groups):
            yield smaller
        elif len(scenario.first_groups) == len(scenario.groups):
            yield replace(
                transforms.with_params(smaller, group=0), groups=(scenario.groups[min(groups)],)
            )


def _fewer_options(scenario: Scenario) -> Iterator[Scenario]:
    def without(options: Any, name: str) -> dict[str, Any]:
        return {key: value for key, value in options.items() if key != name}

    for name in scenario.options:
        if name in scenario.entry.defaults:
            yield replace(scenario, options=without(scenario.options, name))
    for index, group in enumerate(scenario.groups):
        for name in group:
            groups = (*scenario.groups[:index], without(group, name), *scenario.groups[index + 1 :])
            yield replace(scenario, groups=groups)


def _fewer_elements(scenario: Scenario) -> Iterator[Scenario]:
    for param in scenario.params:
        for axis, size in enumerate(param.shape):
            half = size // 2
            cuts = [
                (0, 1),
                (0, half),
                (half, size),
                (0, size - size // 4),
                (0, size - 1),
                (1, size),
            ]
            for start, stop in dict.fromkeys(cuts):
                if 0 < stop - start < size:
                    part = itemgetter((*[slice(None)] * axis, slice(start, stop)))
                    yield _changed(scenario, param, part, part)


def _plainer_values(scenario: Scenario) -> Iterator[Scenario]:
    def same(x: Array) -> Array:
        return x

    for param in scenario.params:

        def short(x: Any, param: Param = param) -> Any:
            data = np.ma.getdata(x)
            digits = np.reshape([float(f"{number:.2g}") for number in data.flat], data.shape)
            return _like(x, rounded(digits, param.dtype))

        # Each is tried only where it would make something plainer, so that this comes to an end.
        for plain in (_ones, _uniform, short):
            grads = [step.grads[param.name] for step in scenario.steps if param.name in step.grads]
            if param.size and _differs(plain, [param.value]):
                yield _changed(scenario, param, plain, same)
            if param.size and _differs(plain, grads):
                yield _changed(scenario, param, same, plain)


def _ones(x: Any) -> Any:
    return _like(x, -1 if (np.ma.getdata(x) < 0).all() else 1)


def _uniform(x: Any) -> Any:
    return _like(x, np.ma.getdata(x).flat[0])


def _like(x: Any, values: Any) -> Any:
    filled = np.full(x.shape, values, np.float64)
    return np.ma.masked_array(filled, np.ma.getmaskarray(x)) if np.ma.isMaskedArray(x) else filled


def _differs(change: Callable[[Any], Any], arrays: list[Array]) -> bool:
    return any(not np.array_equal(change(x), x, equal_nan=True) for x in arrays)


def _changed(scenario: Scenario, param: Param, of_value: Any, of_grad: Any) -> Scenario:
    params = tuple(
        replace(p, value=of_value(p.value)) if p is param else p for p in scenario.params
    )
    return transforms.map_grads(
        replace(scenario, params=params),
        lambda _, name, grad: of_grad(grad) if name == param.name else grad,
    )
