"""An entry for a running average of a model's weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .base import Entry
from .names import require_known


@dataclass(frozen=True, eq=False, kw_only=True)
class AverageInfo(Entry):
    """One average. Each update is `average += weight * (model - average)`."""

    kind = "average"

    #: `reference(n, **options)` is the weight of the update that follows `n` others.
    reference: Callable[..., Any] | None = None
    #: With no reference, the option that says which share of the old average is kept.
    decay: str | None = None
    #: Its first argument: the "model", or its "parameters".
    takes: str = "model"
    #: A statement that makes one update. It may name `average`, `model` and `step`, from 1.
    update: str = "average.update_parameters(model)"
    #: The attribute that holds the average: a module, a list of tensors, or a dict of them by name.
    keeps: str = "module"
    #: The option under which buffers are averaged; without it, they are copied. If there is none,
    #: either will do.
    averages_buffers: str | None = None
    #: "module:function" of what recomputes the statistics of its BatchNorm layers.
    update_bn: str | None = None

    def _validators(self) -> dict[str, Callable[[Any], object]]:
        arguments = ("model", "parameters")
        return {
            **super()._validators(),
            "takes": lambda it: require_known("first argument", [it], arguments),
        }
