"""Parameters that are views into one buffer, with their gradients in another."""

import torch
from torch import Tensor

from ...scenarios.scenario import ParameterKind


def in_one_buffer(tensors: list[Tensor]) -> list[Tensor]:
    pieces = [piece for t in tensors for piece in (t.new_full([3], 7), t.flatten())]
    # A kernel that applies an offset twice must land in this buffer, not in the heap.
    views = torch.cat(pieces * 2).split([piece.numel() for piece in pieces * 2])
    return [view.view(t.shape).detach() for view, t in zip(views[1::2], tensors, strict=False)]


FLAT_BUFFER = ParameterKind(
    parameters=in_one_buffer, gradients=in_one_buffer, facts=(("buffer", "views"),)
)
