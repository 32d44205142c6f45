"""A step is ordered with the current CUDA stream: after the backward pass, and before the reads."""

from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch

from optim_db.devices import device_type

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check, unusual_steps

#: About 10 ms, which is longer than the host takes to launch the kernels of a small step.
DELAY_CYCLES = 20_000_000


def find_missing_streams(cell: Cell) -> str | None:
    return None if device_type(cell.device).streams else "it needs CUDA streams"


@check(full=("float32", "bfloat16"), unless=[find_missing_streams, unusual_steps])
def streams(cell: Cell) -> Iterator[Case]:
    for index, options in enumerate(builders.rich(cell)):
        scenario = builders.build(cell, options, shapes=[(5, 4)], steps=1)
        for delayed in ("gradients", "update"):
            arguments = {"delayed": delayed, "step_count": max(3, cell.entry.steps)}
            yield Case(f"late-{delayed}-{index}", scenario, Asserts(assert_stream_order, arguments))


def assert_stream_order(
    params: Params,
    build: Build,
    closure_for: ClosureFor,
    step: StepWith,
    delayed: str,
    step_count: int,
) -> None:
    """Assert that delaying the "gradients", or the "update" on other streams, changes nothing."""
    set_stream = torch.cuda.set_stream
    # The optimizer's streams come from the pool of default priority, so none is this one.
    stream = torch.cuda.Stream(params[0].device, priority=-1)

    def set_and_delay_stream(other: Any) -> None:
        set_stream(other)
        if other != stream:
            torch.cuda._sleep(DELAY_CYCLES)

    def run_steps(with_delay: bool) -> torch.Tensor:
        p: Any = params[0].detach().clone().requires_grad_()
        optimizer, snapshots = build([p]), []
        for _ in range(step_count):
            closure_for([p])()
            gradient, p.grad = p.grad, torch.zeros_like(p.grad)
            torch.cuda.synchronize(p.device)
            with torch.cuda.stream(stream if with_delay else None):
                if with_delay and delayed == "gradients":
                    torch.cuda._sleep(DELAY_CYCLES)
                p.grad.copy_(gradient)
                if not with_delay:
                    torch.cuda.synchronize(p.device)
                delays_update = with_delay and delayed == "update"
                with mock.patch(
                    "torch.cuda.set_stream", set_and_delay_stream if delays_update else set_stream
                ):
                    step(optimizer, lambda: None)
                if not with_delay:
                    torch.cuda.synchronize(p.device)
                snapshots.append(p.detach().clone())
            torch.cuda.synchronize(p.device)
        return torch.stack(snapshots)

    expected = run_steps(with_delay=False)
    assert torch.equal(run_steps(with_delay=False), expected), (
        "[inconclusive] two synchronized runs differ, so a race cannot be told from that"
    )
    is_ordered = torch.equal(run_steps(with_delay=True), expected)
    assert is_ordered or delayed != "gradients", (
        "[stream_order] the step does not wait for the gradients on the current stream"
    )
    assert is_ordered, "[stream_order] the current stream does not wait for the step"
