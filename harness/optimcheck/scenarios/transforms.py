"""Changed copies of a scenario, from which checks make their cases and twins."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from optim_db import COMPLEX
from optim_db.options import Options

from .scenario import Array, Event, ParameterKind, Scenario, Step, StepMode


def with_options(scenario: Scenario, **options: Any) -> Scenario:
    return replace(scenario, options={**scenario.options, **options})


def with_params(scenario: Scenario, **changes: Any) -> Scenario:
    return replace(scenario, params=tuple(replace(param, **changes) for param in scenario.params))


def with_tags(scenario: Scenario, tags: Options) -> Scenario:
    return replace(scenario, tags={**scenario.tags, **tags}) if tags else scenario


def map_steps(scenario: Scenario, change: Callable[[int, Step], Step]) -> Scenario:
    """Replace each step with `change(number, step)`, counting from 1."""
    numbers = iter(range(1, len(scenario.events) + 1))
    events = (change(next(numbers), e) if isinstance(e, Step) else e for e in scenario.events)
    return replace(scenario, events=tuple(events))


def map_grads(scenario: Scenario, change: Callable[[int, str, Array], Array | None]) -> Scenario:
    """Replace each gradient with `change(step number, parameter name, gradient)`, or drop it."""

    def changed(number: int, step: Step) -> Step:
        grads = {name: change(number, name, grad) for name, grad in step.grads.items()}
        return replace(step, grads={name: grad for name, grad in grads.items() if grad is not None})

    return map_steps(scenario, changed)


def only(scenario: Scenario, names: Collection[str]) -> Scenario:
    """The scenario with no parameters but these."""
    kept = replace(scenario, params=tuple(p for p in scenario.params if p.name in names))
    return map_grads(kept, lambda _, name, grad: grad if name in names else None)


def without(scenario: Scenario, kind: type) -> Scenario:
    """The scenario with no events of this kind."""
    return replace(scenario, events=tuple(e for e in scenario.events if not isinstance(e, kind)))


def without_grads(scenario: Scenario, absent: Callable[[int, str], bool]) -> Scenario:
    """The scenario with no gradient wherever `absent(step number, parameter name)`."""
    return map_grads(scenario, lambda number, name, grad: None if absent(number, name) else grad)


def first_steps(scenario: Scenario, count: int | None) -> Scenario:
    """The scenario up to the end of that step; all of it for `None`."""
    ends = [index + 1 for index, event in enumerate(scenario.events) if isinstance(event, Step)]
    return replace(scenario, events=scenario.events[: ends[count - 1]]) if count else scenario


def midway(scenario: Scenario, *events: Event, **tags: Any) -> Scenario:
    """The scenario with these events after the first half of its steps, rounded up."""
    steps = [index for index, event in enumerate(scenario.events) if isinstance(event, Step)]
    cut = steps[(len(steps) - 1) // 2] + 1
    return replace(
        scenario,
        events=(*scenario.events[:cut], *events, *scenario.events[cut:]),
        tags={**scenario.tags, **tags},
    )


def after_steps(scenario: Scenario, numbers: Collection[int], event: Event) -> Scenario:
    """The scenario with an event after each of these steps, counting from 1. 0 is the start."""
    events: list[Step | Event] = [event] if 0 in numbers else []
    number = 0
    for item in scenario.events:
        number += isinstance(item, Step)
        events += [item, event] if isinstance(item, Step) and number in numbers else [item]
    return replace(scenario, events=tuple(events))


def in_two_groups(scenario: Scenario) -> Scenario:
    """The scenario with its last parameter in a group of its own."""
    *others, last = scenario.params
    return replace(scenario, params=(*others, replace(last, group=1)), groups=({}, {}))


def set_on_its_group(scenario: Scenario, tensors: Options, usual: Options) -> Scenario | None:
    """The scenario with its tensor options on a group, where no constructor can tidy them."""
    entry = scenario.entry
    own = {name: value for name, value in tensors.items() if name not in entry.constructor_only}
    if own.keys() - {"lr"} and scenario.params[0].device == "cpu" and not entry.single_group:
        return replace(scenario, options=usual, groups=(own,))
    return None


def concatenated(scenario: Scenario) -> Scenario:
    """The scenario with its parameters joined: by NumPy, since `torch.cat` is tested apart."""
    parts = scenario.params
    shape = (-1, 2) if parts[0].dtype in COMPLEX else (-1,)

    def joined(arrays: list[Array]) -> Array:
        concatenate: Any = np.ma.concatenate if np.ma.isMaskedArray(arrays[0]) else np.concatenate
        whole: Array = concatenate([array.reshape(shape) for array in arrays])
        return whole

    def joined_step(_: int, step: Step) -> Step:
        return replace(step, grads={"flat": joined([step.grads[part.name] for part in parts])})

    whole = replace(
        parts[0], name="flat", value=joined([part.value for part in parts]), parts=parts
    )
    return map_steps(replace(scenario, params=(whole,)), joined_step)


def in_reverse_order(scenario: Scenario) -> Scenario:
    return replace(scenario, params=scenario.params[::-1])


def unsharded(scenario: Scenario) -> Scenario:
    """The scenario on whole tensors, in this process, and with nothing between its steps."""
    whole = without(with_params(scenario, placements=()), Event)
    return replace(whole, mesh=(), kind=ParameterKind(), mode=StepMode())
