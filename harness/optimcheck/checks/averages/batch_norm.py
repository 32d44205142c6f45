"""`update_bn` gives each BatchNorm layer the statistics of the data, and changes nothing else."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch

from optim_db import AverageInfo
from reference_impls.averages import batch_norm_statistics

from ...core.cell import Cell
from ...core.formats import format_of
from ...judging.routines import Right, RoutineCase
from ...subjects.average import Attach, routine
from ...subjects.routine import Readings
from ..shared.registry import of_averages

#: Of the batches. Each counts alike, whatever its size.
SIZES = (4, 7, 3)


def no_function(cell: Cell[AverageInfo]) -> str | None:
    return None if cell.entry.update_bn else "no update_bn"


@of_averages(no_function)
def batch_norm(cell: Cell[AverageInfo]) -> Iterator[RoutineCase]:
    assert cell.entry.update_bn
    module, _, name = cell.entry.update_bn.partition(":")
    plain = routine(cell.entry, {}, cell.dtype, cell.device)
    call = f"importlib.import_module({module!r}).{name}(*arguments, **options)"
    fixture = f"def update_bn(*arguments, **options):\n    import importlib\n    {call}\n"
    plain = replace(plain, fixtures=plain.fixtures + fixture)
    for form in ("tensors", "tuples", "lists"):
        run = plain.calling(recomputed, form=form, device=cell.device).tagged({"batches": form})
        yield RoutineCase(form, [run], "the statistics of its batches", _statistics)
    for mode in ("train", "eval", "mixed"):
        run = plain.calling(restores_the_model, mode=mode).tagged({"modes": mode})
        yield RoutineCase(f"{mode}-mode", [run])
    yield RoutineCase("no-layers", [plain.calling(reads_no_data_in_vain)])
    yield RoutineCase("device", [plain.calling(moves_each_batch)])


def _statistics(readings: Readings) -> list[dict[str, Right]]:
    mean, variance = batch_norm_statistics([readings[0][f"batch {n}"] for n in SIZES])
    allowed = 32 * format_of("float32").unit
    return [{}, {"running_mean": Right(mean, allowed), "running_var": Right(variance, allowed)}]


def recomputed(attach: Attach, update_bn: Any, form: str, device: str) -> Readings:
    layer = torch.nn.BatchNorm1d(3, momentum=0.3, device=device)
    layer(torch.eye(3, device=device) * 9)  # statistics that must be forgotten
    average = attach(torch.nn.Sequential(layer)).eval()
    batches = {f"batch {n}": torch.arange(3.0 * n).view(n, 3).cos() for n in SIZES}
    packed = {"tensors": lambda x: x, "tuples": lambda x: (x, 0), "lists": lambda x: [x, 0]}[form]
    update_bn(map(packed, batches.values()), average, device=device)
    return [batches, {name.split(".")[-1]: tensor for name, tensor in average.named_buffers()}]


def restores_the_model(update_bn: Any, mode: str) -> None:
    layers = [torch.nn.BatchNorm1d(2, momentum=momentum) for momentum in (0.3, 0.4)]
    model = torch.nn.Sequential(*layers).train(mode != "eval")
    layers[0].train(mode == "train")
    modes = [module.training for module in model.modules()]
    update_bn([torch.eye(2)], model)
    assert [layer.momentum for layer in layers] == [0.3, 0.4], "changed a layer's momentum"
    after = [module.training for module in model.modules()]
    assert after == modes, "[changed_modes] changed which modules are in eval mode"


def reads_no_data_in_vain(update_bn: Any) -> None:
    update_bn(batches := iter([torch.eye(2)]), torch.nn.Linear(2, 2))
    assert list(batches), "read the data for a model with no BatchNorm"


def moves_each_batch(update_bn: Any) -> None:
    model, seen = torch.nn.Sequential(torch.nn.BatchNorm1d(2)), []
    model.forward = lambda batch: seen.append(batch.device.type)  # type: ignore[method-assign]
    update_bn([torch.eye(2)], model, device="meta")
    assert seen == ["meta"], "did not move a batch to its device"
