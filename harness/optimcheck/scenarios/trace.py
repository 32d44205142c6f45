"""What an optimizer did: its parameters and state after each step."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from optim_db import codes

from .scenario import Array

#: The key of the parameter's own value, beside those of its state.
PARAM = codes.PARAM
#: By parameter name, then by key.
type Frame = dict[str, dict[str, Array]]
type Frames = Iterable[Frame | None]
#: Why an exception was raised.
#: - "refusal": its own code raised it on purpose, on first meeting an input.
#: - "assertion": the same with `assert`, which may as well be about its own workings.
#: - "torch_limit": torch cannot do an operation with such a tensor, or cannot compile it.
#: - "interface": it is built or stepped in another way than was tried, or needs another package.
#: - "too_large", "memory": the case was not started for its size; or reached the memory limit.
#: - "inapplicable": optimcheck stopped the case, which does not apply to this subject.
type Cause = Literal[
    "accident",
    "refusal",
    "assertion",
    "torch_limit",
    "interface",
    "too_large",
    "memory",
    "inapplicable",
]
_MISFIT = re.compile("must match the size|match the broadcast shape")


@dataclass(frozen=True, kw_only=True)
class Crash:
    """An exception from the code under test."""

    error: str
    message: str
    #: The innermost frame: "adam.py:540 in _multi_tensor_adam".
    place: str
    #: One of `codes.RAISED`; or, of a rank, `codes.DIED` and `codes.HUNG`.
    code: str = codes.RAISED
    cause: Cause = "accident"
    #: It used a name that does not exist.
    undefined_name: bool = False
    #: It asked itself for an attribute that it lacks.
    missing_attribute: bool = False
    #: The frame before the step that crashed, and the one that it left, if both are known.
    before: Frame = field(default_factory=dict, compare=False)
    after: Frame = field(default_factory=dict, compare=False)

    @property
    def refusal(self) -> bool:
        return self.cause == "refusal"

    @property
    def unsupported(self) -> bool:
        """Whether it is no fault, on an input that the optimizer never promised to take."""
        return self.cause in ("refusal", "assertion", "torch_limit")

    @property
    def lacks_memory(self) -> bool:
        return self.cause in ("too_large", "memory")

    @property
    def misfit(self) -> bool:
        """Whether torch found that the shapes of two operands do not fit together."""
        return not self.refusal and bool(_MISFIT.search(self.message))


class _Ending(NamedTuple):
    first: Frame | None
    last: Frame | None
    length: int
    crash: Crash | None


class Trace:
    """The frame at the start, and one after each step: `None` if that step is not watched.

    A short run is held. A long one is played anew each time that it is read, and keeps nothing.
    """

    def __init__(self, play: Callable[[], Iterable[Frame | Crash | None]], held: bool = False):
        """`play` gives the frames, and then the crash if there is one."""
        self._play, self.held = play, held
        self._ending: _Ending | None = None

    @classmethod
    def holding(cls, items: Iterable[Frame | Crash | None]) -> "Trace":
        kept = list(items)
        return cls(lambda: kept, held=True)

    def __iter__(self) -> Iterator[Frame | None]:
        first, last, length, crash = None, None, 0, None
        for item in self._play():
            if isinstance(item, Crash):
                crash = item
            else:
                first, last, length = first or item, item, length + 1
                yield item
        self._ending = _Ending(first, last, length, crash)

    @property
    def _end(self) -> _Ending:
        if self._ending is None:
            deque(self, maxlen=0)
        assert self._ending is not None
        return self._ending

    @property
    def crash(self) -> Crash | None:
        return self._end.crash

    @property
    def length(self) -> int:
        """How many frames it has. That is the number of the step in which it crashed, if it did."""
        return self._end.length

    @property
    def first(self) -> Frame:
        return self._end.first or {}

    @property
    def last(self) -> Frame:
        return self._end.last or {}

    @cached_property
    def digest(self) -> int:
        """A number that is equal for runs that agree bit for bit."""
        return hash(
            tuple(
                (step, name, key, values.tobytes())
                for step, frame in enumerate(self)
                for name, arrays in (frame or {}).items()
                for key, values in arrays.items()
            )
        )


def gathered(frame: Frame, names: tuple[str, ...], key: str) -> Array:
    """One tensor of a single parameter, or those of several as one flat array."""
    if len(names) == 1:
        return frame[names[0]][key]
    return np.concatenate([frame[name][key] for name in names], axis=None)
