"""The functional API, called with its declared signature, makes the same steps as the class."""

import copy
import pkgutil
from collections.abc import Iterator
from typing import Any

import torch

from optim_db.releases import reached

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ...subjects.host.machine import BUILD
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check

SHAPES = [(5, 3), (4,)]


def get_skip_reason(cell: Cell) -> str | None:
    signature = cell.entry.functional
    if signature is None or cell.inferred:
        return "no entry declares a functional API"
    if signature.since and not reached(BUILD, signature.since):
        return f"{signature.target} requires torch {signature.since}"
    # An entry that is derived from another package's keeps this field, but not its arithmetic.
    package = cell.entry.optim_cls.__module__.partition(".")[0]
    if signature.target.replace(":", ".").partition(".")[0] != package:
        return f"{signature.target} is not in the package of the class"
    if cell.dtype in cell.entry.random:
        return "it draws random numbers"
    return None


@check(full=("float32", "bfloat16"), unless=[get_skip_reason])
def functional(cell: Cell) -> Iterator[Case]:
    signature = cell.entry.functional
    assert signature is not None
    for index, options in enumerate(builders.typical(cell)):
        kwargs = {**signature.kwargs, **cell.implementation.kwargs}
        for name, value in {**cell.entry.defaults, **options}.items():
            keywords = signature.keywords.get(name, [subject_of(cell.entry).key(name)])
            kwargs |= zip(keywords, value if keywords[1:] else [value], strict=bool(keywords))
        arguments = {
            "target": signature.target,
            "state_keys": list(signature.state_keys),
            "incremented_keys": list(signature.caller_increments),
            "kwargs": kwargs,
        }
        scenario = builders.build(cell, options, shapes=SHAPES)
        yield Case(f"config-{index}", scenario, Asserts(check_functional_step, arguments))


def check_functional_step(
    params: Params,
    build: Build,
    closure_for: ClosureFor,
    step: StepWith,
    target: str,
    state_keys: list[str],
    incremented_keys: list[str],
    kwargs: dict[str, Any],
) -> None:
    step(optimizer := build(params), closure_for(params))
    copies = [p.detach().clone().requires_grad_() for p in params]
    states = [copy.deepcopy(optimizer.state[p]) for p in params]
    for _ in range(2):
        step(optimizer, closure_for(params))
        closure_for(copies)()
        for state in states:
            state.update({key: state[key] + 1 for key in incremented_keys})
        # The list is empty for state that the options disable.
        state_lists = [
            [state.get(key) for state in states] if any(key in state for state in states) else []
            for key in state_keys
        ]
        try:
            with torch.no_grad():
                function = pkgutil.resolve_name(target)
                function(copies, [p.grad for p in copies], *state_lists, **kwargs)
        except (ImportError, AttributeError, TypeError) as error:
            raise AssertionError(
                f"[functional_call] the functional API cannot be called as declared: {error!r}"
            ) from error
    for p, actual, state in zip(params, copies, states, strict=True):
        expected = {**optimizer.state[p], "parameter": p}
        for key, value in {**state, "parameter": actual}.items():
            assert value is expected[key] or torch.as_tensor(value == expected[key]).all(), (
                f"[functional_mismatch] the functional API differs from the class: in {key}"
            )
