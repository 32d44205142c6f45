"""An entry for a learning-rate scheduler."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .base import Entry
from .names import require_known
from .options import Options
from .releases import Since

#: By shape: the words that name it, and the option without which it has no meaning.
SHAPES = {
    "cosine": ("cosine|cos", "total"),
    "polynomial": ("polynomial|poly", "total"),
    "inverse square root": ("inverse sqrt|inverse square root|inv sqrt|rsqrt", "warmup"),
    "multi-step": ("multi ?step", "milestones"),
    "step": ("step", "period"),
    "exponential": ("exponential|exp", "gamma"),
    "linear": ("linear", "total"),
    "constant": ("constant", None),
    "warmup-stable-decay": ("wsd|stable", "cooldown"),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class SchedulerInfo(Entry):
    """One scheduler: a class, or a function that returns one. `kwargs` has its required options."""

    kind = "scheduler"

    #: `reference(t, base_lr, **options)` is the lr after `t` steps; or the lr and the momentum.
    #: If `step` takes a metric, it also gets `metrics`, the first `t` of them. NaN is not judged.
    reference: Callable[..., Any] | None = None
    #: Options that the reference does not know. They keep their first values where it judges.
    unjudged: Sequence[str] = ()
    #: Options at the ends of their ranges that it must take, where it may refuse the `edges`.
    accepts: Sequence[Options | Since] = ()
    #: Enough steps to pass every boundary of its options.
    steps: int = 10
    #: It allows one more step than that, as the last turn of a loop makes, and refuses a second.
    ends: bool = False
    #: What `step` must be given: "epoch", "metric", both in that order, or nothing.
    step_takes: Sequence[str] = ()
    #: The optimizer is its first argument.
    takes_optimizer: bool = True
    #: For a function, the class that it returns.
    returns: Any = None
    #: Options that may be a list, with a value for each group.
    per_group: Sequence[str] = ()
    #: Options under which it multiplies the lr that it finds, so that others may act beside it.
    chainable: Options | None = None
    #: Epochs to try, if `step(epoch)` goes straight to one.
    jumps: Sequence[float | int] = ()
    #: It resumes even if it is built after the optimizer has been loaded.
    loads_in_any_order: bool = False
    #: It keeps torch's habits: it writes into a tensor lr, loads the options that were saved, and
    #: warns of calls in the wrong order.
    like_torch: bool = False

    def _validators(self) -> dict[str, Callable[[Any], object]]:
        arguments = ("epoch", "metric")
        return {
            **super()._validators(),
            "step_takes": lambda names: require_known("argument", names, arguments),
        }

    @property
    def lineage(self) -> tuple[type, ...]:
        return self.returns.__mro__ if self.returns else super().lineage
