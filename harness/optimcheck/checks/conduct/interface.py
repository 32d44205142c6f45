"""It takes named parameters, prints its options, copies whole, and is built on the meta device."""

import copy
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


@check(full=("float32",))
def interface(cell: Cell) -> Iterator[Case]:
    entry, subject = cell.entry, subject_of(cell.entry)
    scenario = builders.build(cell, builders.richest(cell), shapes=[(3, 2), (3,)], steps=1)
    if cell.is_first_impl and issubclass(entry.optim_cls, torch.optim.Optimizer):
        yield Case("repr", scenario, Asserts(prints_itself, any_options=True), habit="printing")
        if reached(BUILD, "2.6") and entry.takes == "parameters" and not subject.group_keys:
            yield Case("names", scenario, Asserts(keeps_names, any_options=True), habit="names")
        if entry.optim_cls.__module__.startswith("torch."):
            yield Case("copy", scenario, Asserts(copies_its_attributes, any_options=True))
    # Since then, torch checks the device in the first step, so that a model can be filled in later.
    if cell.implementation.kernels == "fused" and entry.dispatch and reached(BUILD, "2.5"):
        yield Case("meta", scenario, Asserts(refuses_a_step_on_meta, any_options=True))


def prints_itself(params: Params, build: Build) -> None:
    optimizer = build(params)
    text, options = repr(optimizer), optimizer.param_groups[0].keys() - {"params"}
    missing = sorted(name for name in options if name not in text)
    assert not missing, f"repr leaves out options of a group: {missing}"


def keeps_names(params: Params, build: Build, closure_for: ClosureFor, step: StepWith) -> None:
    names, twins = ["weight", "bias"], [p.detach().clone().requires_grad_() for p in params]
    named, plain = build(list(zip(names, params, strict=False))), build(twins)
    step(named, closure_for(params))
    step(plain, closure_for(twins))
    assert all(map(torch.equal, params, twins)), "steps named parameters otherwise"
    saved_with, saved_without = named.state_dict(), plain.state_dict()
    named.load_state_dict(saved_without)
    plain.load_state_dict(saved_with)
    for optimizer in (named, plain):
        kept = optimizer.param_groups[0].get("param_names")
        assert kept == names[: len(params)], f"[lost_names] loses param_names on loading: {kept}"


def copies_its_attributes(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith
) -> None:
    step(optimizer := build(params), closure_for(params))
    lost = vars(optimizer).keys() - vars(copy.deepcopy(optimizer)).keys()
    public = sorted(name for name in lost if not name.startswith("_"))
    assert not public, f"deepcopy loses public attributes: {public}"


def refuses_a_step_on_meta(params: Params, build: Build) -> None:
    empty = [torch.empty(p.shape, dtype=p.dtype, device="meta").requires_grad_() for p in params]
    optimizer = build(empty)
    refusal: Any = None
    for p in empty:
        p.grad = torch.empty_like(p)
    try:
        optimizer.step()
    except RuntimeError as error:
        refusal = error
    assert "fused=True" in str(refusal), f"does not refuse a fused step on meta clearly: {refusal}"
