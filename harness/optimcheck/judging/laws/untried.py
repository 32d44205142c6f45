"""Stand-ins for laws that cannot be tried, so that their cases are recorded with the reason."""

from dataclasses import dataclass

from ...results.verdicts import INAPPLICABLE, UNKNOWN_LAW, Gap
from ...scenarios.scenario import Scenario
from ...scenarios.trace import Crash
from ..outcome import Fault, Outcome
from .law import Law


@dataclass(frozen=True)
class Skipped(Law):
    """The law cannot be tried here."""

    reason: str
    gap: str = INAPPLICABLE

    @property
    def name(self) -> str:
        return self.reason

    def judge(self, scenario: Scenario) -> Outcome:
        return Outcome(gap=Gap(self.gap, self.reason))


@dataclass(frozen=True)
class Unknown(Skipped):
    """The entry says too little to state the law. Its cell is inconclusive."""

    gap: str = UNKNOWN_LAW


@dataclass(frozen=True)
class Crashed(Law):
    """A crash that happened before any case, and that no case is sure to meet again."""

    crash: Crash
    name = "its trial runs"

    def judge(self, scenario: Scenario) -> Outcome:
        return Outcome([Fault.of(self.crash)])
