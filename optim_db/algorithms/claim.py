"""What is known of the formula of a class that has no entry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


class Declared(NamedTuple):
    """A row of `[tool.optimcheck.algorithms]`."""

    #: `None`: it claims nothing.
    algorithm: str | None
    #: The departures that are meant.
    accepted: Sequence[str] = ()


@dataclass(frozen=True)
class Breach:
    """A departure from the algorithm."""

    #: It shows there, against its entry's reference.
    scenario: Any
    symptom: str
    details: str
    #: Why it fails nothing, if so.
    doubt: str | None = None
    #: If it is unexplained: `projections` of the class's updates, and the error `allowed` in each.
    fingerprint: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Claim:
    #: For a report: whether its formula is judged, and against what.
    words: str
    algorithm: str | None = None
    #: Its entry, with a reference that it fits. That has the edits of its departures.
    held: Any = None
    #: Any other departure from that reference is a fault too.
    binding: bool = False
    departures: Sequence[Breach] = ()
    #: References for the other accepted variants that fit as well. Any of them will do.
    ties: Sequence[Any] = ()
