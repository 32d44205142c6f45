"""A cell: one entry, check, implementation, dtype and device. It is one pytest item."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Generic, TypeVar

from optim_db import COMPLEX, Entry, Impl, OptimizerInfo
from optim_db.devices import device_type
from optim_db.impls import INTERPRETED_DTYPES
from optim_db.selectors import Located

from .caches import Caches
from .settings import Settings

if TYPE_CHECKING:
    import typing_extensions

    #: A plain `Cell` is an optimizer's.
    E = typing_extensions.TypeVar("E", bound=Entry, default=OptimizerInfo, covariant=True)
else:
    E = TypeVar("E")


@dataclass(frozen=True)
class Cell(Generic[E]):  # noqa: UP046 (a default for a type parameter needs Python 3.13)
    #: With only what the installed torch has.
    entry: E
    check: str
    #: `None` if the check is about no single implementation.
    impl: str | None
    dtype: str
    device: str
    settings: Settings
    #: What names the entry on a command line.
    target: str
    #: Those of its run, through which cells share inputs and traces.
    caches: Caches = field(default_factory=Caches, compare=False)
    #: One of the entry's `shapes`, which the first parameter of each scenario then has.
    shape: tuple[int, ...] | None = None
    #: Its run has few optimizers, and so has time for cases that a run of many leaves out.
    among_few: bool = False
    #: The class has no entry: `entry` comes from trial runs, or from the entry of a base class.
    inferred: bool = False

    @property
    def id(self) -> str:
        return cell_id(self.entry.name, self)

    @property
    def implementation(self) -> Impl:
        return self.entry.impl(self.impl)

    @property
    def is_first_impl(self) -> bool:
        """Whether its implementation is the one that the others are compared with."""
        return self.impl == self.entry.impls[0].name

    @property
    def full(self) -> bool:
        return self.settings.profile == "full"

    @property
    def standalone(self) -> bool:
        """Whether it must leave no case to other cells, which a filter may have excluded."""
        filters = self.settings.checks, self.settings.impls, self.settings.dtypes
        return self.full or any(filters)

    @property
    def brief(self: "Cell") -> bool:
        """Whether a few cases will do, as `reference` and `programs` judge the other inputs."""
        return bool(self.entry.reference) and not self.standalone

    @property
    def supported(self) -> bool:
        refused = self.dtype in COMPLEX and self.implementation.dense_real_only
        interpreted = self.implementation.triton and self.device == "cpu"
        mistrusted = interpreted and self.dtype not in INTERPRETED_DTYPES
        return self.dtype in self.entry.dtypes and not (refused or mistrusted)

    @property
    def has_own_kernel(self) -> bool:
        """Whether it may run anything but torch's general operators."""
        return self.implementation.kernels not in ("forloop", "foreach")

    @property
    def in_float64(self) -> "Cell[E]":
        """This cell in float64. It is unchanged if it is complex, or float64 is not supported."""
        there = "float64" in self.entry.dtypes and "float64" in device_type(self.device).dtypes
        return replace(self, dtype="float64") if there and self.dtype not in COMPLEX else self

    def with_seed(self, seed: int) -> "Cell[E]":
        return replace(self, settings=replace(self.settings, seed=seed))

    def has(self: "Cell", option: str) -> bool:
        return option in self.entry.defaults


def cell_id(optimizer: str, cell: Located) -> str:
    return "-".join(filter(None, (optimizer, cell.check, cell.impl, cell.dtype, cell.device)))
