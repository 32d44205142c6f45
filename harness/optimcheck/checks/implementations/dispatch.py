"""With no switch set, a group takes foreach if all that it updates is on a GPU, else forloop."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from unittest import mock

import torch

from optim_db import AsTensor, Impl
from optim_db.devices import device_type
from optim_db.options import Options
from optim_db.releases import reached

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ...scenarios import transforms
from ...subjects.code.functional import through_functional
from ...subjects.host.emulation import FakeCuda, Kernels
from ...subjects.host.machine import BUILD
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith, constructor_refuses, refuses
from ..shared.registry import check

#: Of two parameters: which are on the CPU, and which have a gradient.
PLACEMENTS = {
    "cpu": ([0, 1], ["p0", "p1"]),
    "gpu": ([], ["p0", "p1"]),
    "mixed": ([1], ["p0", "p1"]),
    "mixed-idle-cpu": ([0], ["p1"]),
}


def no_rule(cell: Cell) -> str | None:
    return None if cell.entry.dispatch else "no choice of implementation"


@check(full=("float32",), unless=[no_rule], per_impl=False)
def dispatch(cell: Cell) -> Iterator[Case]:
    rule = cell.entry.dispatch
    assert rule is not None
    forms = {"class": None, **({"functional": rule.functional} if rule.functional else {})}
    for form, functional in forms.items():
        for label, placement, options, expected in _choices(cell):
            yield _case(
                cell, f"{form}-{label}", placement, options, expected, functional=functional
            )
        if hasattr(torch.jit, "script"):
            yield _case(
                cell, f"{form}-scripted", "gpu", {}, "forloop", functional=functional, scripted=True
            )

    if rule.functional:
        yield from _through_functional(cell, rule.functional)
    if rule.functional and rule.foreach_by_default and hasattr(torch.jit, "script"):
        for switch in ["foreach", "fused"] if _fused_on(cell, cell.device) else ["foreach"]:
            asked = builders.build(cell, {switch: True}, shapes=[(3,)], steps=1)
            yield Case(f"scripted-{switch}", asked, Asserts(refuses_when_scripted), emulated=True)
    if _has_fused(cell):
        both = builders.build(cell, {"foreach": True, "fused": True})
        yield Case(
            "foreach-and-fused", both, Asserts(constructor_refuses, {"raises": RuntimeError})
        )
    if _has_fused(cell) and "differentiable" in cell.entry.modes:
        both = builders.build(cell, {"differentiable": True, "fused": True})
        law = Asserts(constructor_refuses, {"raises": RuntimeError})
        yield Case("fused-and-differentiable", both, law)
    if "differentiable" in cell.entry.modes and not rule.differentiable_foreach:
        both = builders.build(cell, {"foreach": True, "differentiable": True})
        yield Case(
            "foreach-and-differentiable",
            both,
            Asserts(refuses, {"raises": (AssertionError, RuntimeError)}),
        )
        # A group gets past the constructor, so the step must refuse it, as it does foreach.
        if _fused_on(cell, cell.device) and not cell.entry.single_group:
            fused = builders.build(cell, {"fused": True}, shapes=[(3,)], steps=1)
            law = Asserts(refuses_a_differentiable_group)
            yield Case("fused-and-differentiable-group", fused, law, habit="errors")


def _through_functional(cell: Cell, functional: str) -> Iterator[Case]:
    """Cases for the functional form: one for each argument that it must pass on."""

    def case(label: str, cell: Cell, options: Options, **told: float) -> Case:
        law = Asserts(equals_its_functional, {"functional": functional, "told": told})
        return Case(f"functional-{label}", builders.build(cell, options, shapes=[(5, 3)]), law)

    plainest = builders.plainest(cell)
    yield case("result", cell, builders.richest(cell))
    yield case("plain", cell, plainest)
    capturable = cell.device == "cpu" or device_type(cell.device).capturable  # the CPU emulates
    if "capturable" in cell.entry.modes and capturable:
        yield case("capturable", cell, {**plainest, "capturable": True})
    if foreach := cell.entry.impl_with("foreach"):
        complex_cell = replace(cell, impl=foreach.name, dtype="complex64")
        if complex_cell.supported and "complex64" in device_type(cell.device).dtypes:
            yield case("complex", complex_cell, plainest)
    if fused := _fused_on(cell, cell.device):
        fused_cell = replace(cell, impl=fused.name)
        yield case("scaled", fused_cell, plainest, grad_scale=2.0, found_inf=0.0)
        yield case("overflow", fused_cell, plainest, found_inf=1.0)


def _fused_on(cell: Cell, device: str) -> Impl | None:
    """The implementation that `fused=True` asks for, if the device has it."""
    fused = cell.entry.impl_with("fused")
    return fused if fused and fused.exists_on(device, BUILD) else None


def _has_fused(cell: Cell) -> bool:
    """Whether the keyword exists, which it does once any device has the kernel."""
    fused = cell.entry.impl_with("fused")
    return fused is not None and any(_fused_on(cell, device) for device in fused.devices or ["cpu"])


def _choices(cell: Cell) -> Iterator[tuple[str, str, Options, str]]:
    """A label, a placement, the constructor's arguments, and the implementation that must run."""
    entry, rule = cell.entry, cell.entry.dispatch
    assert rule is not None
    gpu = "cuda" if cell.device == "cpu" else cell.device
    since = device_type(gpu).foreach_by_default_since
    default = (
        "foreach" if rule.foreach_by_default and since and reached(BUILD, since) else "forloop"
    )

    for placement, (on_cpu, with_gradient) in PLACEMENTS.items():
        all_on_gpu = not any(f"p{index}" in with_gradient for index in on_cpu)
        yield placement, placement, {}, default if all_on_gpu else "forloop"
    for placement in ("cpu", "mixed"):
        yield f"{placement}-foreach", placement, {"foreach": True}, "foreach"
    yield "gpu-forloop", "gpu", {"foreach": False}, "forloop"
    if _fused_on(cell, cell.device):
        placement = "gpu" if _fused_on(cell, gpu) else "cpu"
        yield f"{placement}-fused", placement, {"fused": True}, "fused"

    variations: dict[str, Options] = {}
    if _has_fused(cell):
        variations["unfused"] = {"fused": False}
    if "lr" in entry.tensor_options:
        variations["tensor-lr"] = {"lr": AsTensor(0.1)}
    for label, options in variations.items():
        yield f"gpu-{label}", "gpu", options, "forloop" if options in rule.forloop_when else default
    for index, options in enumerate(rule.forloop_when):
        if options.keys() <= entry.defaults.keys() and options not in variations.values():
            yield f"gpu-exception-{index}", "gpu", options, "forloop"
    if "differentiable" in entry.modes:
        yield (
            "gpu-differentiable",
            "gpu",
            {"differentiable": True},
            default if rule.differentiable_foreach else "forloop",
        )
        if rule.differentiable_foreach:
            yield (
                "cpu-foreach-differentiable",
                "cpu",
                {"foreach": True, "differentiable": True},
                "foreach",
            )


def _case(
    cell: Cell, label: str, placement: str, options: Options, expected: str, **more: Any
) -> Case:
    on_cpu, with_gradient = PLACEMENTS[placement]
    scenario = builders.build(
        cell, options, shapes=[(3,), (2,)], steps=1, tags={"parameters on": placement}
    )
    params = [replace(p, device="cpu") if i in on_cpu else p for i, p in enumerate(scenario.params)]
    scenario = transforms.without_grads(
        replace(scenario, params=tuple(params)), lambda _, name: name not in with_gradient
    )
    fake = cell.device == "cpu" and placement != "cpu"
    arguments = {
        "expected": expected,
        "on_cpu": on_cpu if fake else None,
        "scripted": False,
        **more,
    }
    return Case(label, scenario, Asserts(takes, arguments), emulated=fake or arguments["scripted"])


def takes(
    params: Params,
    build: Build,
    closure_for: ClosureFor,
    step: StepWith,
    expected: str,
    on_cpu: list[int] | None,
    functional: str | None,
    scripted: bool,
) -> None:
    optimizer = build(params)
    loss = closure_for(params)()
    devices = contextlib.nullcontext() if on_cpu is None else FakeCuda(*(params[i] for i in on_cpu))
    form = through_functional(optimizer, functional) if functional else contextlib.nullcontext()
    with mock.patch("torch.jit.is_scripting", lambda: scripted), form, devices, Kernels() as seen:
        step(optimizer, lambda: loss)
    assert seen.ran == expected, f"took {seen.ran} where {expected} is due"


def refuses_when_scripted(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith
) -> None:
    optimizer = build(params)
    with mock.patch("torch.jit.is_scripting", lambda: True), contextlib.suppress(RuntimeError):
        step(optimizer, closure_for(params))
        raise AssertionError("ran another implementation than the one asked for, when scripted")


def refuses_a_differentiable_group(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith
) -> None:
    with contextlib.suppress(RuntimeError):
        step(build([{"params": params, "differentiable": True}]), closure_for(params))
        raise AssertionError("[accepted] made a fused step for a differentiable group")


def equals_its_functional(
    params: Params,
    build: Build,
    closure_for: ClosureFor,
    step: StepWith,
    functional: str,
    told: Options,
) -> None:
    copies = [p.detach().clone().requires_grad_() for p in params]
    as_class, as_function = build(params), build(copies)
    for name, value in told.items():  # as a GradScaler does
        vars(as_class)[name] = vars(as_function)[name] = params[0].new_tensor(value)
    fake = as_class.defaults.get("capturable") and params[0].is_cpu
    for _ in range(2):
        closure_for(params)(), closure_for(copies)()
        with FakeCuda() if fake else contextlib.nullcontext():
            step(as_class, lambda: None)
            with through_functional(as_function, functional):
                step(as_function, lambda: None)
    assert all(map(torch.equal, params, copies)), (
        "[differs] the functional form differs from the class"
    )
