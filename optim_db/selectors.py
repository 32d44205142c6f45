"""Selecting cells by typed fields: skips, decorators and the inputs that must be refused."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol

from .devices import DEVICE_TYPES, type_name
from .dtypes import DTYPES
from .names import BadInput, require_known
from .releases import precedes, reached, version
from .schema import checked


class Located(Protocol):
    """A cell, or its result."""

    @property
    def check(self) -> str | None: ...
    @property
    def impl(self) -> str | None: ...
    @property
    def dtype(self) -> str | None: ...
    @property
    def device(self) -> str: ...


@dataclass(frozen=True, kw_only=True)
class Where:
    """The cells that have one of the listed values in every field. An empty field takes all."""

    checks: Sequence[str] = ()
    impls: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    #: Types ("cuda") or single devices ("cuda:1").
    devices: Sequence[str] = ()
    #: The first torch release, and the first one after the range.
    since: str | None = None
    before: str | None = None

    def __post_init__(self) -> None:
        # The names of checks and implementations are validated where those are known.
        checked(self.impls, Sequence[str], "impls")
        require_known("dtype", self.dtypes, DTYPES)
        # A vendor's device may have any name but the letters of a known one in another order.
        known = [sorted(name) for name in DEVICE_TYPES]
        types = map(type_name, checked(self.devices, Sequence[str], "devices"))
        require_known("device", (t for t in types if sorted(t.lower()) in known), DEVICE_TYPES)
        for release in filter(None, (self.since, self.before)):
            version(release)

    def holds_on(self, build: str) -> bool:
        return (self.since is None or reached(build, self.since)) and (
            self.before is None or precedes(build, self.before)
        )

    def selects(self, cell: Located, build: str) -> bool:
        return (
            (not self.checks or cell.check in self.checks)
            and (not self.impls or cell.impl in self.impls)
            and (not self.dtypes or cell.dtype in self.dtypes)
            and (
                not self.devices
                or cell.device in self.devices
                or type_name(cell.device) in self.devices
            )
            and self.holds_on(build)
        )


@dataclass(frozen=True)
class Skip(Where):
    reason: str

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.reason.strip():
            raise BadInput("a Skip needs a reason")


@dataclass(frozen=True)
class Decorate(Where):
    """Put a pytest mark, or any function decorator, on the selected cells."""

    decorator: Callable[..., Any]

    @property
    def is_mark(self) -> bool:
        return hasattr(self.decorator, "mark")


@dataclass(frozen=True)
class ErrorInput(Where):
    """Constructor arguments that must be refused, by the constructor or by the first step."""

    kwargs: Mapping[str, Any]
    raises: type[Exception] = ValueError
    _: KW_ONLY
    #: A regular expression that the message must contain.
    match: str = ""
    #: The shape of the parameter, if that is what is wrong.
    shape: tuple[int, ...] | None = None
    #: "parameter" or "gradient", if what is wrong is that this is sparse.
    sparse: str | None = None
    #: The options are wrong for being negative, and must be accepted at zero.
    zero_is_valid: bool = False
    #: Items put into each parameter's state after a first step, if that is what is wrong.
    state: Mapping[str, Any] | None = None
    #: It also applies to a subclass that has no entry of its own.
    inherited: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_known("sparse input", filter(None, [self.sparse]), ("parameter", "gradient"))

    def applies_to(self, cell: Located, build: str, inferred: bool) -> bool:
        """Return whether `cell` is checked with it. `inferred` means that there is no entry."""
        return self.selects(cell, build) and (self.inherited or not inferred)


def negative(*options: str, **where: Any) -> list[ErrorInput]:
    """Each of these options raises ValueError below zero, and not at zero."""
    return [ErrorInput({option: -0.01}, zero_is_valid=True, **where) for option in options]


def plain_step_count(**where: Any) -> ErrorInput:
    """A step count must be a tensor: a kernel would add to a copy of a number."""
    return ErrorInput({}, RuntimeError, match="state_steps", state={"step": 1.0}, **where)


#: Each of two betas must lie in [0, 1).
BAD_BETAS = [
    ErrorInput({"betas": betas}) for betas in [(-0.1, 0.9), (1.0, 0.9), (0.9, -0.1), (0.9, 1.0)]
]
