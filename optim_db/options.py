"""Values and meanings of an optimizer's options."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

type Options = Mapping[str, Any]


@dataclass(frozen=True)
class AsTensor:
    """A number, or each of a tuple of numbers, given to the optimizer as a float32 tensor."""

    value: Any
    #: `None` for a tensor with no dimensions; else the length of a vector of that number.
    length: int | None = None

    @property
    def parts(self) -> tuple["AsTensor", ...]:
        return tuple(AsTensor(item, self.length) for item in self.value)

    @property
    def data(self) -> Any:
        return self.value if self.length is None else [self.value] * self.length

    def __repr__(self) -> str:
        return repr(self.parts) if isinstance(self.value, tuple) else f"torch.tensor({self.data!r})"


@dataclass(frozen=True)
class Source:
    """An option that is code, such as a function or another scheduler. Scripts hold its text."""

    #: An expression. It may name `torch`, `math`, and the `optimizer` that is being scheduled.
    text: str
    #: What the reference is given in its place. By default, the value of the text.
    meaning: Any = field(default=None, compare=False)

    def __repr__(self) -> str:
        return self.text


def meant(value: Any) -> Any:
    """An option as a reference takes it."""
    if isinstance(value, list):
        return list(map(meant, value))
    if isinstance(value, Source):
        return value.meaning or eval(value.text, {"math": math})
    return value


def plain(value: Any) -> Any:
    return value.value if isinstance(value, AsTensor) else value


@dataclass(frozen=True, kw_only=True)
class Decay:
    """What `weight_decay` means.

    Coupled decay adds `weight_decay * param` to the gradient. Decoupled decay takes
    `lr * weight_decay * param` off the result, with `param` from before the update or after it.
    """

    #: True, False, or the name of the option that decides.
    decoupled: bool | str = False
    #: Decoupled decay shrinks the updated parameter.
    after_update: bool = False
    #: `factor(t, options)` multiplies the decay of step `t`, if it is not 1 on every step.
    factor: Callable[[int, Options], float] | None = None

    def is_decoupled(self, options: Options) -> bool:
        return (
            bool(options.get(self.decoupled)) if isinstance(self.decoupled, str) else self.decoupled
        )


@dataclass(frozen=True)
class Replies:
    """What a closure answers at one new point after another, to steer a step down one branch.

    The parameter is one float64 zero. A tie counts, so it must be exact in any order of operations.
    """

    options: Options
    #: Each is a loss and a gradient. The last is repeated.
    answers: Sequence[tuple[float, float]]


COUPLED = Decay()
DECOUPLED = Decay(decoupled=True)


def spelt(options: Options) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())
