"""Bad input raises the declared type, and leaves the parameters as they were."""

import contextlib
import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from optim_db import AsTensor, ErrorInput
from optim_db.features import SET_WARNING
from optim_db.releases import reached

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ...scenarios import inputs, transforms
from ...scenarios.scenario import Scenario
from ...subjects.host.machine import BUILD
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith, refuses
from ..shared.features import has_feature
from ..shared.registry import check

SHAPES = [(3, 2), (3,)]


@check(full=("float32",))
def errors(cell: Cell) -> Iterator[Case]:
    entry = cell.entry
    base = builders.build(cell, {}, shapes=SHAPES, steps=1)
    for index, bad in enumerate(entry.error_inputs):
        if bad.applies_to(cell, BUILD, cell.inferred):
            yield Case(f"declared-{index}", *_declared(cell, base, bad))
            if bad.zero_is_valid:
                zero = dict.fromkeys(bad.kwargs, 0.0)
                yield Case(f"zero-{index}", replace(base, options=zero), Asserts(is_built))

    if not cell.inferred:
        yield from _generate_nan_cases(cell, base)
    if has_feature(cell, SET_WARNING):
        yield Case("parameter-set", base, Asserts(check_set_is_reported), habit="errors")

    for name, tensor in builders.as_tensors(cell, builders.plainest(cell), length=2).items():
        if reached(BUILD, "2.6"):
            tags = {"bad input": f"{name} of two elements"}
            two = replace(base, options={name: tensor}, tags=tags)
            yield Case(
                f"long-{name}",
                two,
                Asserts(
                    refuses, {"raises": ValueError if name == "lr" else (ValueError, RuntimeError)}
                ),
            )

    # Only the last gradient is bad, so a step that checks as it goes has changed the first.
    takes = {"dense"} if entry.impl(cell.impl).dense_real_only else set(entry.gradients)
    refused = set() if "errors" in entry.conventions else {"dense", "sparse"} - takes
    for kind in refused:
        advice = f': a {kind} gradient. Add it to its gradients, or "errors" to its conventions'
        refusal = Asserts(refuses, {"raises": RuntimeError, "advice": advice})
        yield Case(f"{kind}-gradient", _with_last_gradient(base, kind), refusal)
        # On a first step, making the state may fail of itself where a guard is missing.
        if not subject_of(entry).evaluates_loss:
            later = transforms.with_tags(base, {"bad input": f"{kind} gradient, later"})
            yield Case(f"later-{kind}-gradient", later, Asserts(refuses_a_later_gradient))

    yield Case(
        "parameter-lists",
        base,
        Asserts(refuses_bad_parameter_lists, {"single_group": entry.single_group}),
        habit="errors",
    )
    if not entry.single_group:
        wrong = [dict(bad.kwargs) for bad in entry.error_inputs if bad.zero_is_valid]
        law = Asserts(forgets_a_refused_group, {"wrong": wrong})
        yield Case("refused-group", base, law, habit="errors")
        yield from _tensors_on_a_group(cell, base)


def _generate_nan_cases(cell: Cell, base: Scenario) -> Iterator[Case]:
    """Yield a case for each option in `rejects_nan`, or for each element of a tuple option."""
    for name, default in cell.entry.defaults.items():
        if name not in cell.entry.rejects_nan:
            continue
        values: dict[str, Any] = {name: math.nan}
        if isinstance(default, tuple):
            values = {
                f"{name}-{index}": (*default[:index], math.nan, *default[index + 1 :])
                for index in range(len(default))
            }
        # NaN is not among the options of the scenario, which reports store as JSON.
        scenario = transforms.with_tags(base, {"bad input": f"NaN {name}"})
        for label, value in values.items():
            law = Asserts(check_nan_is_rejected, {"options": {name: value}})
            yield Case(f"nan-{label}", scenario, law)


def check_nan_is_rejected(params: Params, build: Build, options: dict[str, Any]) -> None:
    rejection = None
    try:
        build(params, **options)
    except Exception as error:
        rejection = error
    assert rejection is not None, f"[accepted_nan] the constructor accepted NaN: {options}"
    assert isinstance(rejection, ValueError), (
        f"[refuses] refused with the wrong type of error: {rejection!r}"
    )


def check_set_is_reported(params: Params, build: Build) -> None:
    """A TypeError also passes, since torch announces an error for a future release."""
    with warnings.catch_warnings(record=True) as caught, contextlib.suppress(TypeError):
        warnings.simplefilter("always")
        build(set(params))
        assert any(issubclass(warning.category, FutureWarning) for warning in caught), (
            "[accepted_set] the constructor accepted a set of parameters without a FutureWarning"
        )


def _tensors_on_a_group(cell: Cell, base: Scenario) -> Iterator[Case]:
    """Cases for tensors that this implementation refuses, set where no constructor sees them."""
    entry = cell.entry
    for index, bad in enumerate(entry.error_inputs):
        if not bad.applies_to(cell, BUILD, cell.inferred) or len(bad.kwargs) != 1:
            continue
        ((name, value),) = bad.kwargs.items()
        taken = builders.as_tensors(cell, bad.kwargs)
        taken_elsewhere = name in entry.tensor_options and not taken
        if isinstance(value, AsTensor) and taken_elsewhere and name not in entry.constructor_only:
            arguments = {"key": subject_of(entry).key(name), "value": value.value}
            scenario = transforms.with_tags(base, {"bad input": f"tensor {name} on a group"})
            law = Asserts(refuses_a_tensor_on_a_group, arguments)
            yield Case(f"on-a-group-{index}", scenario, law, habit="errors")


def refuses_a_tensor_on_a_group(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, key: str, value: Any
) -> None:
    if isinstance(value, tuple):  # each part must be refused by itself
        forms: Any = [(*value[:i], torch.tensor(x), *value[i + 1 :]) for i, x in enumerate(value)]
    else:
        forms = [torch.tensor(value)]
    before = [p.detach().clone() for p in params]
    for form in forms:
        with contextlib.suppress(ValueError, RuntimeError):
            step(build([{"params": params, key: form}]), closure_for(params))
            raise AssertionError(f"[accepted] accepted on a group what it must refuse: {form}")
        assert all(map(torch.equal, params, before)), "changed a parameter before it refused"


def _declared(cell: Cell, base: Scenario, bad: ErrorInput) -> tuple[Scenario, Asserts]:
    what = (
        f"sparse {bad.sparse}" if bad.sparse else " and ".join(bad.state or bad.kwargs) or "shape"
    )
    scenario = replace(base, options=bad.kwargs, tags={"bad input": what})
    arguments: dict[str, Any] = {"raises": bad.raises, "match": bad.match}
    if bad.state:
        return scenario, Asserts(refuses_its_state, {**arguments, "items": dict(bad.state)})
    if bad.sparse == "parameter":
        return scenario, Asserts(refuses_a_sparse_parameter, arguments)
    if bad.sparse:
        scenario = transforms.map_grads(scenario, lambda _, __, grad: np.ma.masked_array(grad))
    if bad.shape is not None:  # after a sound one, which must not be changed
        shapes = (base.params[0].shape, bad.shape)
        params = inputs.params(shapes, (cell.dtype,) * 2, cell.device, str(cell.settings.seed))
        scenario = builders.build(cell, bad.kwargs, params=params, steps=1, tags=scenario.tags)
    return scenario, Asserts(refuses, arguments)


def _with_last_gradient(scenario: Scenario, kind: str) -> Scenario:
    convert: Any = np.ma.masked_array if kind == "sparse" else np.ma.getdata
    scenario = transforms.map_grads(
        scenario, lambda _, p, grad: convert(grad) if p == "p1" else grad
    )
    return transforms.with_tags(scenario, {"bad input": f"{kind} gradient"})


def is_built(params: Params, build: Build) -> None:
    build(params)


def refuses_its_state(
    params: Params,
    build: Build,
    closure_for: ClosureFor,
    step: StepWith,
    raises: Any,
    match: str,
    items: Any,
) -> None:
    step(optimizer := build(params), closure_for(params))
    for p in params:
        optimizer.state[p].update(items)
    refusal = None
    try:
        step(optimizer, closure_for(params))
    except raises as error:
        refusal = error
    assert refusal and re.search(match, str(refusal)), f"accepted bad state: {items}"


def refuses_a_sparse_parameter(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, raises: Any, match: str
) -> None:
    sparse, refusal = params[1].detach().to_sparse().requires_grad_(), None
    sparse.grad = sparse.detach().clone()
    try:
        step(build([params[0], sparse]), closure_for(params))
    except raises as error:
        refusal = error
    assert refusal and re.search(match, str(refusal)), "accepted a sparse parameter"


def refuses_a_later_gradient(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith
) -> None:
    step(optimizer := build(params), closure_for(params))
    before, last = params[0].detach().clone(), params[-1]

    def closure() -> None:
        closure_for(params)()
        last.grad = last.grad.to_dense() if last.grad.is_sparse else last.grad.to_sparse()  # type: ignore[union-attr]

    with contextlib.suppress(RuntimeError):
        step(optimizer, closure)
        raise AssertionError("[accepted] accepted what its entry says it refuses")
    assert torch.equal(params[0], before), "changed a parameter before it refused"


def refuses_bad_parameter_lists(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, single_group: bool
) -> None:
    first, second = params

    def step_an_added_group() -> None:
        (optimizer := build([first])).add_param_group({"params": [second]})
        step(optimizer, closure_for(params))

    mistakes: dict[str, Any] = {
        "a bare tensor": (TypeError, lambda: build(first)),
        "no parameters": (ValueError, lambda: build([])),
        "a parameter that is not a leaf": (ValueError, lambda: build([first * 2])),
        "a parameter in two groups": (
            ValueError,
            lambda: build([{"params": params}, {"params": [first]}]),
        ),
        "another model's state": (
            ValueError,
            lambda: build([first]).load_state_dict(build(params).state_dict()),
        ),
    }
    if single_group:
        mistakes["two groups"] = (
            ValueError,
            lambda: build([{"params": [first]}, {"params": [second]}]),
        )
        mistakes["an added group"] = (Exception, step_an_added_group)
    for name, (error, mistake) in mistakes.items():
        refused = True
        with contextlib.suppress(error):
            mistake()
            refused = False
        assert refused, f"[accepted_{name.replace(' ', '_')}] accepted {name}"


def forgets_a_refused_group(params: Params, build: Build, wrong: list[Any]) -> None:
    first, second = params
    for group in [{"params": [first]}, *({"params": [second], **options} for options in wrong)]:
        count = len((optimizer := build([first])).param_groups)
        try:
            optimizer.add_param_group(group)
        except Exception:
            assert len(optimizer.param_groups) == count, "kept a group that it refused"
