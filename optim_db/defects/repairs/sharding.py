"""Repairs of steps on DTensors, and of what `torch.distributed.checkpoint` does to an optimizer."""

import sys
import traceback
from typing import Any
from unittest import mock

from .tools import Call, stepping


def local_item(optimizer: Any, step: Call) -> None:
    """Each norm that becomes a Python number is that of the rank's own shard."""
    sharded = [type(p) for p, _, _ in stepping(optimizer) if hasattr(p, "full_tensor")]
    if not sharded:
        step()
        return
    with mock.patch.object(sharded[0], "item", lambda norm: norm.full_tensor().item()):
        step()


def pending_norms(optimizer: Any, step: Call) -> None:
    """Norms of the gradient's rows and columns are squared before the ranks have combined them."""
    for p, _, _ in stepping(optimizer):
        if hasattr(p.grad, "full_tensor"):
            p.grad = p.grad.from_local(p.grad.full_tensor(), p.grad.device_mesh)
    step()


def step_to_read(optimizer: Any, step: Call) -> None:
    """The optimizer has made one more step, with zero gradients and an lr of 0."""
    callers = [frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe())]
    if "_init_optim_state" not in callers:
        step()
