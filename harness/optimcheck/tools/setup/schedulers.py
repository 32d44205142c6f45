"""A live scheduler: whose rates it sets, and the known defects of its parts. It is not stepped."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor
from torch.optim.lr_scheduler import SequentialLR

from . import recorded
from .answer import Problem


def problems(scheduler: Any, optimizer: Any) -> Iterator[Problem]:
    groups = optimizer.param_groups
    tensor = "lr" if any(isinstance(group.get("lr"), Tensor) for group in groups) else None
    for part, place in _parts(scheduler):
        if getattr(getattr(part, "optimizer", optimizer), "param_groups", groups) is not groups:
            yield Problem(
                what=f"{type(part).__name__} is bound to another optimizer",
                category="wrong",
                how_much="It does not set this optimizer's lr.",
                workaround="Build the scheduler from this optimizer.",
            )
        facts = {**vars(part), "used": place, "given as a tensor": tensor}
        yield from recorded.fitting(type(part), facts, was_run=False)


def _parts(scheduler: Any, place: str | None = None) -> Iterator[tuple[Any, str | None]]:
    """Itself, and what it wraps or combines, each with its place in a sequence."""
    yield scheduler, place
    if hasattr(inner := vars(scheduler).get("scheduler"), "step"):
        yield from _parts(inner, place)
    for index, part in enumerate(vars(scheduler).get("_schedulers", ())):
        own = "later in a sequence" if index else "first in a sequence"
        yield from _parts(part, own if isinstance(scheduler, SequentialLR) else None)
