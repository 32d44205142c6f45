"""What a run covers, and how strictly it judges."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from optim_db import DTYPES, BadInput
from optim_db.names import require_known

from . import memory

PROFILES = ("gate", "full")
_FILES = sorted((Path(__file__).parents[1] / "checks").glob("*/[!_]*.py"))
#: By the kind of entry and by check, its folder. So names are known without importing torch.
TOPICS: dict[str, dict[str, str]] = {"optimizer": {}, "scheduler": {}, "average": {}}
for _topic, _name in ((path.parent.name, path.stem) for path in _FILES):
    if _topic not in ("shared", "space"):
        TOPICS.get(_topic.removesuffix("s"), TOPICS["optimizer"])[_name] = _topic
# The laws of the arithmetic come first: they run first, and explain most other failures.
_LEADING = ["reference", "impl_parity", "complex", "maximize", "weight_decay", "defaults"]
# Generated inputs come last, since a fault that a plainer case shows is better told by that.
GENERATED = ["options", "effects", "regimes", "model", "programs"]
CHECK_NAMES = (
    *_LEADING,
    *(name for name in sorted(set().union(*TOPICS.values())) if name not in _LEADING + GENERATED),
    *GENERATED,
)


def check_order(check: str) -> int:
    return CHECK_NAMES.index(check) if check in CHECK_NAMES else len(CHECK_NAMES)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The filters and switches of a run. An empty filter takes all that is present."""

    checks: Sequence[str] = ()
    impls: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    devices: Sequence[str] = ()
    profile: str = "gate"
    seed: int = 0
    strict: bool = False
    known_defects: bool = True
    #: Keep a fingerprint of each case's result, for `compare`.
    fingerprints: bool = False
    #: GiB that a cell may take. `None` leaves it to the machine's size and the profile.
    memory: float | None = None

    @property
    def memory_limit(self) -> float:
        """In bytes."""
        return self.memory * memory.GIB if self.memory else memory.default_limit(self.profile)

    def __post_init__(self) -> None:
        for name in ("checks", "impls", "dtypes", "devices"):
            values = getattr(self, name)
            object.__setattr__(self, name, (values,) if isinstance(values, str) else tuple(values))
        require_known("check", self.checks, CHECK_NAMES)
        require_known("dtype", self.dtypes, DTYPES)
        require_known("profile", [self.profile], PROFILES)
        if not __debug__:
            raise BadInput("the checks use assert statements; run Python without -O")
