"""Under a GradScaler, an overflow skips exactly that step, and the scale leaves no trace."""

import contextlib
import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch

from optim_db.releases import reached
from reference_impls.signatures import get_signature

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin
from ...scenarios import transforms
from ...scenarios.scenario import Scenario, StepMode
from ...subjects.events.resume import Resume
from ...subjects.host.machine import BUILD
from ...subjects.modes.scaled import Scaled, grad_scaler
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params
from ..shared.registry import check


def no_scaler(cell: Cell) -> str | None:
    subject = subject_of(cell.entry)
    if subject.calls_closure or subject.differentiates:
        return "a GradScaler takes only a plain step, with no closure"
    return None if grad_scaler(cell.device) else f"no GradScaler on {cell.device} in this torch"


# A GradScaler refuses float16 gradients: mixed precision keeps its parameters in float32.
@check(full=("float32", "float64"), unless=[no_scaler])
def amp(cell: Cell) -> Iterator[Case]:
    law = MatchesTwin("unscaled steps without that one", unscaled)
    for index, options in enumerate(builders.rich(cell)):
        base = builders.build(
            cell,
            options,
            shapes=[(5, 4), (3,)],
            steps=max(4, cell.entry.steps),
            mode=Scaled(),
        )
        yield Case(f"first-{index}", _overflowing(base, 1), law)
        later = _overflowing(base, len(base.steps) - 1)
        yield Case(f"later-{index}", later, law)
        copied = transforms.midway(later, Resume("deepcopy"))
        yield Case(f"deepcopy-{index}", copied, law, habit="copying")
    plain = builders.build(cell, builders.plainest(cell), shapes=[(3,)], steps=1)
    if not cell.implementation.single_kernel and _hears_of_overflows(cell):
        yield Case("unheeded-overflow", plain, Asserts(never_ignores_an_overflow))
    # Before, not every fused optimizer of torch's is known to ask for the overflow.
    fused = cell.implementation.kernels == "fused" and reached(BUILD, "2.13")
    if fused and _functional_takes_overflows(cell):
        yield Case("left-to-the-kernel", plain, Asserts(skips_by_itself))


def _hears_of_overflows(cell: Cell) -> bool:
    entry = cell.entry
    if entry.dispatch and entry.dispatch.functional:
        return _functional_takes_overflows(cell)
    return any(impl.kernels == "fused" for impl in entry.impls_on(cell.device, BUILD).values())


def _functional_takes_overflows(cell: Cell) -> bool:
    rule = cell.entry.dispatch
    if not (rule and rule.functional):
        return False
    return "found_inf" in get_signature(pkgutil.resolve_name(rule.functional)).parameters


def skips_by_itself(params: Params, build: Build, closure_for: ClosureFor) -> None:
    """A fused step is made even on an overflow, so that the GradScaler never waits for the GPU."""
    optimizer, device, calls = build(params), params[0].device, []
    optimizer.register_step_pre_hook(lambda *_: calls.append("step"))
    scaler = torch.amp.GradScaler(device.type)
    scaler.scale(torch.ones((), device=device))
    closure_for(params)()
    params[0].grad = torch.full_like(params[0], torch.inf)
    scaler.step(optimizer)
    assert calls, "left it to the GradScaler to skip an overflow, which its kernel can do"


def never_ignores_an_overflow(params: Params, build: Build, closure_for: ClosureFor) -> None:
    """A GradScaler leaves the skipping to an optimizer that was built fused, by `found_inf`."""
    optimizer: Any = build(params)
    before = params[0].detach().clone()
    closure_for(params)()
    optimizer.found_inf = torch.ones((), device=before.device)
    with contextlib.suppress(AssertionError, RuntimeError):
        optimizer.step()
    assert torch.equal(params[0], before), "stepped, though told of an overflow"


def _overflowing(scenario: Scenario, when: int) -> Scenario:
    return transforms.map_steps(scenario, lambda n, step: replace(step, overflow=n == when))


def unscaled(scenario: Scenario) -> Scenario:
    return replace(transforms.without(scenario, Resume), mode=StepMode())
