"""A known defect, and which findings it accounts for."""

import re
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from .. import codes
from ..names import BadInput, require_known
from ..releases import precedes, reached
from ..selectors import Where

CATEGORIES = ("wrong", "crash", "limit")
#: Each record was verified on these minor releases, and on all between them.
OLDEST, NEWEST = "2.2", "2.16"
#: But one that needs a GPU only on this.
STAND_IN = "2.16"
_STANDARD = ("contextlib", "copy", "io", "sys", "warnings")
_OF_DTENSORS = ("DTensor", "Partial", "Replicate", "Shard", "distribute_tensor")


@dataclass(frozen=True)
class Sign:
    """How a fault shows: by its code, and in which tensors or with which error."""

    code: str
    #: Keys of the state, or `PARAM`. Empty: any tensor.
    tensors: Sequence[str] = ()
    #: A regular expression for the message: torch's exception, or the operators that were seen.
    error: str = ""

    def fits(self, code: str, tensor: str | None, error: str) -> bool:
        in_tensor = not self.tensors or tensor in self.tensors
        return code == self.code and in_tensor and re.search(self.error, error) is not None


@dataclass(frozen=True, kw_only=True)
class Match(Where):
    """Findings, by their cell, their inputs and their signs. `impls` are kinds of kernel."""

    #: Narrows the defect's own list.
    optimizers: Sequence[str] = ()
    #: What the case must have, by option or fact: a value, a set of values, or a predicate.
    facts: Mapping[str, Any] = field(default_factory=dict)
    #: The finding must have one of these.
    signs: Sequence[Sign]
    #: Only findings against the reference, and none against a twin.
    against_reference: bool = False

    def fits(self, facts: Mapping[str, Any]) -> bool:
        return all(_satisfies(facts.get(name), wanted) for name, wanted in self.facts.items())


def _satisfies(value: Any, wanted: Any) -> bool:
    if callable(wanted):
        return value is not None and bool(wanted(value))
    return value in wanted if isinstance(wanted, set) else bool(value == wanted)


@dataclass(frozen=True)
class Repair:
    """A function of `repairs/`, and the optimizer's method that it wraps."""

    function: Callable[[Any, Any], None]
    method: str = "step"
    #: It mends the state before the step, and must do so before other repairs read that.
    prepares: bool = False


@dataclass(frozen=True, eq=False)
class KnownDefect:
    id: str
    _: KW_ONLY
    title: str
    #: "wrong" results, a "crash", or a "limit" of the number format.
    category: str
    #: Classes of torch.optim. Their subclasses inherit the defect.
    optimizers: Sequence[str]
    cause: str
    workaround: str
    #: The first release that has it, and the first that does not.
    since: str = OLDEST
    fixed: str | None = None
    #: The first release whose documentation states the behavior as a limit.
    documented_since: str | None = None
    #: The number of the pytorch/pytorch issue or pull request.
    report: int | None = None
    #: Plain torch. It fails on the releases that have the defect, and passes on later ones.
    reproducer: str
    #: What must happen for a training set-up to meet it, if anything. It completes "If ...".
    condition: str | None = None
    #: What such a set-up has, beside or in place of the facts of the matches.
    setup: Mapping[str, Any] = field(default_factory=dict)
    #: The check that must find it. If that runs on fitting inputs and finds nothing, it is fixed.
    #: `None` if it takes luck with the seed, so that its absence proves nothing.
    found_by: str | None
    matches: Sequence[Match]
    #: With it, the cases that the defect accounts for must be right. Wrong numbers need one.
    repair: Repair | None = None
    #: For a crash: the step may have updated some parameters before it raised.
    partly_steps: bool = False
    #: What its waiver hides besides the defect, if that cannot be helped.
    unchecked: str | None = None
    #: It shows only on a GPU, and has been seen only on the stand-in for one.
    needs_gpu: bool = False
    #: The reproducer runs on so many ranks, and has their `mesh`.
    ranks: int = 0
    #: Those of torch's classes in which it leaves no sign, so that none is awaited.
    spares: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_known("category", [self.category], CATEGORIES)
        numbers = any(s.code in codes.ARITHMETIC for match in self.matches for s in match.signs)
        if numbers and not (self.repair or self.unchecked):
            raise BadInput(f"{self.id} needs a repair, which says what its wrong result is")

    @property
    def script(self) -> str:
        code = textwrap.dedent(self.reproducer).strip()
        modules = [name for name in _STANDARD if re.search(rf"\b{name}\.", code)]
        lines = [f"import {name}" for name in (*modules, "torch")]
        if self.ranks:
            names = [name for name in _OF_DTENSORS if re.search(rf"\b{name}\b", code)]
            lines.insert(0, f"# torchrun --nproc-per-node {self.ranks} this.py")
            lines.append(f"from torch.distributed.tensor import {', '.join(names)}")
            code = f'mesh = torch.distributed.init_device_mesh("cpu", ({self.ranks},))\n{code}'
        return "\n".join([*lines, "", code, ""])

    def present_in(self, build: str) -> bool:
        """Whether a build has it. A nightly may predate a fix in the release that it leads to."""
        return reached(build, self.since) and (self.fixed is None or precedes(build, self.fixed))

    def matches_for(self, lineage: Collection[str]) -> list[Match]:
        """The matches that concern a class with these torch.optim classes among its bases."""
        return [
            match
            for match in self.matches
            if any(name in lineage for name in match.optimizers or self.optimizers)
        ]


PARAM = codes.PARAM


def differs(*tensors: str) -> Sign:
    return Sign(codes.DIFFERS, tensors)


def not_finite(*tensors: str) -> Sign:
    return Sign(codes.NOT_FINITE, tensors)


def raises(error: str) -> Sign:
    return Sign(codes.RAISED, error=error)


OUT_OF_SCALE = Sign(codes.OUT_OF_SCALE)
WROTE_OUTSIDE = Sign("stays_inside_its_views")


def at_least(least: float) -> Callable[[float], bool]:
    return lambda value: value >= least


def containing(pattern: str) -> Callable[[str], bool]:
    return lambda text: re.search(pattern, text) is not None
