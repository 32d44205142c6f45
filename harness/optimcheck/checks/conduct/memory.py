"""The memory that an optimizer holds stops growing."""

import gc
import types
from collections.abc import Iterator
from typing import Any

import torch

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ...subjects.code.signature import keywords
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check

#: A history may be this long, or twice any whole number among the options, up to the limit.
HISTORY, LONGEST_HISTORY = 128, 2048


@check(full=("float32",), at_shapes=True)
def memory(cell: Cell) -> Iterator[Case]:
    for index, options in enumerate(builders.rich(cell)):
        given = {**keywords(cell.entry.optim_cls), **subject_of(cell.entry).arguments(options)}
        lengths = [2 * n for n in given.values() if type(n) is int and n <= LONGEST_HISTORY]
        law = Asserts(stops_growing, {"most_steps": max([HISTORY, *lengths])})
        yield Case(f"config-{index}", builders.build(cell, options, shapes=[(3, 4)]), law)


def tensors_held(optimizer: Any) -> int:
    """How many numbers it keeps in tensors, and nodes in their graphs, by whatever path."""
    seen, todo, total = {}, [optimizer], 0
    while todo:
        item = todo.pop()
        if id(item) in seen or isinstance(item, type | types.ModuleType | types.FunctionType):
            continue
        seen[id(item)] = item
        if torch.is_tensor(item):
            total += item._nnz() if item.is_sparse else item.numel()
            todo.append(item.grad_fn)
        elif isinstance(item, torch.autograd.graph.Node):
            total += 1
            todo += [node for node, _ in item.next_functions]
        else:
            todo += gc.get_referents(item)
    return total


def stops_growing(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, most_steps: int
) -> None:
    optimizer, held = build(params), [-1]
    while len(held) < 3 or (held[-1] > held[-2] and 8 * len(held) < most_steps + 24):
        for _ in range(8):
            step(optimizer, closure_for(params))
        held.append(tensors_held(optimizer))
    assert held[-1] <= held[-2], (
        f"holds more memory after every few steps: {held[1:4]} numbers, ..."
    )
