"""What is worth knowing of an optimizer, and is no fault of it."""

from collections.abc import Callable
from dataclasses import dataclass

from ...results.verdicts import INAPPLICABLE, Gap
from ...scenarios.scenario import Scenario
from ..outcome import Outcome
from .law import Law


@dataclass(frozen=True)
class Advises(Law):
    """It cannot fail, so its case is not counted: all that it leaves is its advice."""

    advise: Callable[[Scenario], list[str]]
    #: Why its cell is skipped, if it has no other case.
    reason: str
    name = "advice"

    def judge(self, scenario: Scenario) -> Outcome:
        advice = self.advise(scenario)
        return Outcome(gap=Gap(INAPPLICABLE, self.reason), advice=advice)
