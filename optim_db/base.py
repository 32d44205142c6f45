"""What the entries of optimizers, schedulers and averages have in common."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from .configs import Axes, Level, all_pairs, levels_of
from .dtypes import DTYPES, FLOATING
from .impls import KERNELS, SOLE, Impl
from .loading import get_attribute, load
from .names import BadInput, require_known
from .options import Options
from .releases import LATEST, resolved
from .schema import checked
from .selectors import Decorate, ErrorInput, Skip, Where

Kind = Literal["optimizer", "scheduler", "average"]


@dataclass(frozen=True, eq=False)
class Entry:
    """Any list item or dict value may be wrapped in `Since`."""

    kind: ClassVar[Kind]

    #: The class, or "module:Class". A scheduler may also come from a function.
    target: Any
    _: KW_ONLY
    #: In reports and on the command line. By default, the class's name.
    name: str = ""
    #: The first torch release that has it.
    since: str | None = None
    #: Constructor arguments that every case gets.
    kwargs: Options = field(default_factory=dict)
    #: Values by option, or by tuple of options that vary together. Put the plainest value first,
    #: and last the one that uses the most state: checks that run few configs take those.
    axes: Axes = field(default_factory=dict)
    #: Options at the ends of their ranges.
    edges: Sequence[Options] = ()
    impls: Sequence[Impl] = (SOLE,)
    dtypes: Sequence[str] = FLOATING
    error_inputs: Sequence[ErrorInput] = ()
    #: For a probed class, the `Claim` that says what is known of its formula.
    claim: Any = None
    skips: Sequence[Skip] = ()
    decorators: Sequence[Decorate] = ()

    def __new__(cls, *args: Any, **given: Any) -> Self:
        require_known("field", given, [f.name for f in fields(cls)])
        return super().__new__(cls)

    def __post_init__(self) -> None:
        target = self.target
        live = inspect.isclass(target) or (inspect.isfunction(target) and self.kind == "scheduler")
        if not (live or (isinstance(target, str) and ":" in target)):
            raise BadInput(f'target {target!r} must be a class, or "module:Class"')
        if not self.name:
            object.__setattr__(self, "name", target.__name__ if live else target.rpartition(":")[2])
        validators = self._validators()
        for f in fields(self)[1:]:
            value = resolved(getattr(self, f.name), LATEST)
            try:
                checked(value, f.type, "it")
                if f.name in validators:
                    validators[f.name](value)
            except BadInput as error:
                raise BadInput(f"entry {self.name}, field {f.name}: {error}") from None

    def _validators(self) -> dict[str, Callable[[Any], object]]:
        def selectors(selected: Sequence[Where]) -> None:
            self.require_impls(name for where in selected for name in where.impls)

        return {
            "axes": levels_of,
            "dtypes": lambda dtypes: require_known("dtype", dtypes, DTYPES),
            "impls": _validate_impls,
            **dict.fromkeys(("error_inputs", "skips", "decorators"), selectors),
        }

    def on(self, build: str) -> Self:
        """This entry with only what the given torch build has."""
        return type(self)(**self._parts_on(build))

    def _parts_on(self, build: str) -> dict[str, Any]:
        return {f.name: resolved(getattr(self, f.name), build) for f in fields(self)}

    @cached_property
    def optim_cls(self) -> Any:
        """What the target names."""
        if not isinstance(self.target, str):
            return self.target
        source, _, name = self.target.rpartition(":")
        module = load(source)
        if get_attribute(module, name) is None:
            require_known(f"name in {source}", [name], dir(module))
        return getattr(module, name)

    @property
    def lineage(self) -> tuple[type, ...]:
        """The class of what is built, and its bases."""
        return tuple(getattr(self.optim_cls, "__mro__", ()))

    @property
    def skips_everything(self) -> bool:
        return any(skip == Skip(skip.reason) for skip in self.skips[:1])

    def require_impls(self, names: Iterable[str]) -> None:
        """Refuse a name that is neither one of its implementations' nor one of torch's."""
        own = (impl.name for impl in resolved(self.impls, LATEST))
        require_known("implementation", names, dict.fromkeys([*KERNELS, *own]))

    def impl(self, name: str | None) -> Impl:
        """The implementation of that name; `None` leaves the choice to the optimizer."""
        return next(impl for impl in self.impls if impl.name == name) if name else SOLE

    @cached_property
    def levels(self) -> list[list[Level]]:
        """For each axis, its settings, as keyword arguments."""
        return levels_of(self.axes)

    def configs(self) -> list[dict[str, Any]]:
        """Keyword arguments in which every value of an axis meets every value of each other."""
        return all_pairs(self.levels)


def _validate_impls(impls: Sequence[Impl]) -> None:
    if not impls or len({impl.name for impl in impls}) < len(impls):
        raise BadInput("list each implementation once; leave the field out if there is no switch")
