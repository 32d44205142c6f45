"""Scalar state, such as a step count, has one shape, dtype and device however it was made.

A GPU's kernels rely on them, and the CPU's forgive, so no result on a CPU would show a slip.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from optim_db.devices import device_type
from optim_db.releases import reached

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ...subjects.events.resume import make_old
from ...subjects.host.emulation import FakeCuda
from ...subjects.host.machine import BUILD
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check


def nothing_shares_it(cell: Cell) -> str | None:
    several = len(cell.entry.impls) > 1 and not cell.is_first_impl
    return (
        None
        if several or _a_kernel_reads_it(cell)
        else "it has no scalar state that two implementations share"
    )


def _a_kernel_reads_it(cell: Cell) -> bool:
    on_a_gpu = cell.device != "cpu" or cell.implementation.exists_on("cuda", BUILD)
    return bool(cell.entry.dispatch and cell.entry.step_count and on_a_gpu)


@check(full=("float32",), unless=[nothing_shares_it])
def scalar_state(cell: Cell) -> Iterator[Case]:
    if not cell.is_first_impl:
        first = dict.fromkeys(cell.implementation.kwargs, False) | dict(cell.entry.impls[0].kwargs)
        rich = builders.build(cell, builders.richest(cell), shapes=[(3, 2)])
        yield Case("shapes", rich, Asserts(shapes_its_scalars_alike, {"first": first}))
    if _a_kernel_reads_it(cell):
        yield from _places(cell)


def shapes_its_scalars_alike(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, first: dict[str, Any]
) -> None:
    def shapes(optimizer: Any) -> dict[str, Any]:
        step(optimizer, closure_for(params))
        state = optimizer.state[params[0]].items()
        return {k: tuple(t.shape) for k, t in state if torch.is_tensor(t) and t.numel() == 1}

    ours, theirs = shapes(build(params)), shapes(build(params, **first))
    assert all(ours[key] == theirs[key] for key in ours.keys() & theirs.keys()), (
        f"scalar state has another shape than in the first implementation: {ours}, not {theirs}"
    )


def _places(cell: Cell) -> Iterator[Case]:
    ways = ["loaded"] if cell.entry.single_group else ["loaded", "added"]
    # Until then, torch left all that it made from an old file on the CPU.
    if cell.entry.newer_keys and reached(BUILD, "2.3"):
        ways.append("old")
    fake = cell.device == "cpu"
    arguments = {
        "fake": fake,
        "fused": cell.implementation.kernels == "fused",
        "ways": ways,
    }
    for default in ("bfloat16", "float64"):
        if default in device_type(cell.device).dtypes:
            plain = builders.build(cell, {}, shapes=[(3,)], default_dtype=default)
            law = Asserts(places_its_scalars, arguments)
            yield Case(f"default-{default}", plain, law, emulated=fake)


def places_its_scalars(
    params: Params,
    build: Build,
    closure_for: ClosureFor,
    step: StepWith,
    fake: bool,
    fused: bool,
    ways: list[str],
) -> None:
    def places(optimizer: Any) -> dict[str, Any]:
        state = optimizer.state[params[0]].items()
        return {k: (t.dtype, t.device.type) for k, t in state if torch.is_tensor(t) and not t.ndim}

    with FakeCuda() if fake else contextlib.nullcontext():
        step(first := build(params), closure_for(params))
        usual = places(first)
        assert "bfloat16" not in str(usual), f"scalar state takes the default dtype: {usual}"
        assert not fused or usual.get("step") in (None, (torch.float32, params[0].device.type)), (
            f"a fused step count is not float32, beside its parameter: {usual}"
        )
        for way in ways:
            other = build([params[0].detach().clone()] if way == "added" else params)
            if way == "added":
                other.add_param_group({"params": params})
                step(other, closure_for(params))
            else:
                if way == "old":
                    make_old(first, ())
                other.load_state_dict(first.state_dict())
            # torch's loader gives all but the count the parameter's dtype and device.
            keys = {"step"} if way == "loaded" else usual.keys()
            assert all(places(other).get(key) == usual.get(key) for key in keys), (
                f"{way} scalar state has another dtype or device: {places(other)}, not {usual}"
            )
