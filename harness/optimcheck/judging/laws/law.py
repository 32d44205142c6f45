"""A case is a scenario and a law that it must obey."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from ...scenarios.scenario import Scenario
from ...scenarios.trace import Frames
from ...subjects.scripts.quoting import Names
from ..expectations import Expected
from ..outcome import Outcome


class Law(Protocol):
    """What must hold of a scenario. A law gives `name` and `judge`, and inherits what it likes."""

    #: Its expectations come from the reference.
    uses_reference: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """What the optimizer is held to. It completes "differs from ..."."""

    def judge(self, scenario: Scenario) -> Outcome: ...

    def twins(self, scenario: Scenario) -> Sequence[Scenario]:
        """The other scenarios that it runs."""
        return ()

    def expectations(self, scenario: Scenario, frames: Frames) -> Iterable[list[Expected]]:
        """What it expects after each step, for `replay` to show."""
        return ()

    def source(self, scenario: Scenario, names: Names) -> list[str] | None:
        """The body of a script that tests it. `None`: the script plays the scenario."""
        return None

    @property
    def rests_on_options(self) -> bool:
        """Whether it holds only for these options and parameters, so that none may be dropped."""
        return False

    @property
    def self_contained(self) -> "Law":
        """The same law, with expectations that owe nothing to the run that it judges."""
        return self


@dataclass(frozen=True)
class Case:
    #: Unique in its cell, and the same for every seed.
    label: str
    scenario: Scenario
    law: Law
    #: It stands in for a device or a mode that this machine lacks.
    emulated: bool = False
    #: The habit of torch.optim on which the law rests, if it rests on one.
    habit: str | None = None
    #: What must hold instead, of an optimizer that does not follow that habit.
    otherwise: Sequence[Law] = ()
    #: False if it asks for nothing that an optimizer could refuse.
    refusable: bool = True
    #: Nothing says that the optimizer takes its input. A refusal or a limit of torch skips it.
    optional: bool = False
    #: Gives the case with one ingredient fewer, in each way. A fault is reported in the simplest.
    simpler: Callable[[], Iterable["Case"]] = tuple
    #: For a point of the space of inputs: by dimension, its level; and which of those are undone.
    levels: Mapping[str, str] = field(default_factory=dict)
    undone: Sequence[str] = ()
    #: The checks that could show its fault plainly. A waiver for one of them covers it too.
    related: Sequence[str] = ()
