"""It shares no memory with the model, and leaves the model as it is."""

from collections.abc import Iterator
from typing import Any

import torch

from optim_db import AverageInfo
from reference_impls.signatures import get_signature

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.average import Attach, Kept, Update, moved, new_model, routine, tensors_of
from ..shared.closed_forms import configs_of
from ..shared.registry import of_averages


@of_averages()
def side_effects(cell: Cell[AverageInfo]) -> Iterator[RoutineCase]:
    entry = cell.entry
    for index, options in enumerate(configs_of(entry)):
        plain = routine(entry, options, cell.dtype, cell.device, "a float buffer")
        run = plain.calling(leaves_the_model_alone, design=plain.arguments["design"])
        yield RoutineCase(f"config-{index}", [run], optional=not entry.reference)
    if entry.reference and "device" in get_signature(entry.optim_cls).parameters:
        yield RoutineCase("device", [plain.calling(is_kept_where_it_is_told)])


def leaves_the_model_alone(attach: Attach, update: Update, kept: Kept, design: Any) -> None:
    model, twin = new_model(*design), new_model(*design)
    average = attach(model)
    for step in range(4):
        if step:
            update(average, moved(model, step), step)
        theirs, right = tensors_of(model, model), tensors_of(moved(twin, step), twin)
        assert all(map(torch.equal, theirs.values(), right.values())), "changed the model"
        trains = model.training and all(p.requires_grad for p in model.parameters())
        assert trains, "[froze] left the model frozen, or in eval mode"
        places = {tensor.untyped_storage().data_ptr() for tensor in theirs.values()}
        for name, tensor in tensors_of(kept(average), model).items():
            shared = tensor.untyped_storage().data_ptr() in places
            assert not shared, f"[shares_memory] shares memory with the model: {name}"
            assert tensor.grad_fn is None, f"[keeps_a_graph] keeps an autograd graph: {name}"


def is_kept_where_it_is_told(attach: Attach) -> None:
    average = attach(model := torch.nn.BatchNorm1d(2), device="meta")
    assert all(tensor.is_meta for tensor in average.state_dict().values()), "ignores its device"
    assert not model.weight.is_meta, "moved the model to its device"
