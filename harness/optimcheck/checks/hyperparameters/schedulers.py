"""Each of torch's schedulers gives the same rates for an lr that is a tensor as for a number."""

from collections.abc import Iterator
from typing import Any

import torch

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ...scenarios import transforms
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, Params
from ..shared.registry import check

#: Arguments as source text, since some are functions or other schedulers. `lr` is the first rate.
SCHEDULERS = {
    "ChainedScheduler": "[ConstantLR(optimizer, 0.5, 2), ExponentialLR(optimizer, 0.9)]",
    "ConstantLR": "optimizer, 0.5, 3",
    "CosineAnnealingLR": "optimizer, 3, lr / 10",
    "CosineAnnealingWarmRestarts": "optimizer, 3",
    "CyclicLR": "optimizer, lr / 4, lr, 2, cycle_momentum=False",
    "ExponentialLR": "optimizer, 0.8",
    "LambdaLR": "optimizer, lambda epoch: 1 / (2 + epoch)",
    "LinearLR": "optimizer, 0.25, total_iters=3",
    "MultiStepLR": "optimizer, [2, 4], 0.5",
    "MultiplicativeLR": "optimizer, lambda epoch: 0.8",
    "OneCycleLR": "optimizer, lr, total_steps=10, cycle_momentum=False",
    "PolynomialLR": "optimizer, 8, 2",
    "SequentialLR": "optimizer, [LinearLR(optimizer, 0.25), CosineAnnealingLR(optimizer, 4)], [3]",
    "StepLR": "optimizer, 2, 0.5",
}


def no_tensor_lr(cell: Cell) -> str | None:
    first = next(iter(cell.entry.tensor_options.get("lr", ())), None)  # type: ignore[arg-type]
    if not first or subject_of(cell.entry).key("lr") != "lr" or not builders.can_warm_up(cell):
        return "it takes no lr as a tensor"
    # A scheduler does not look at the implementation.
    return None if cell.impl == first else f"it is the same as in {first}"


@check(full=("float32",), unless=[no_tensor_lr])
def schedulers(cell: Cell) -> Iterator[Case]:
    base = builders.build(cell, builders.plainest(cell), shapes=[(3, 2)])
    for name, arguments in SCHEDULERS.items():
        given = {"scheduler": f"{name}({arguments})", "lr": base.options["lr"]}
        tagged = transforms.with_tags(base, {"scheduler": name})
        yield Case(name, tagged, Asserts(schedules_a_tensor_as_a_number, given, any_options=True))


def schedules_a_tensor_as_a_number(params: Params, build: Build, scheduler: str, lr: float) -> None:
    def rates(first: Any) -> torch.Tensor:
        optimizer, seen = build(params, lr=first), []
        attached = eval(
            scheduler, vars(torch.optim.lr_scheduler) | {"optimizer": optimizer, "lr": lr}
        )
        for _ in range(7):
            seen.append(float(optimizer.param_groups[0]["lr"]))
            attached.step()
        return torch.tensor(seen)

    got, expected = rates(torch.tensor(lr)), rates(lr)
    assert torch.allclose(got, expected, rtol=1e-5), (
        f"a scheduler gives a tensor lr other rates than a number: {got}, not {expected}"
    )
