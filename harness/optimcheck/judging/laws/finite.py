"""The law that holds even where nothing is known of the right result."""

import itertools
from dataclasses import dataclass

import numpy as np

from ...scenarios.scenario import Scenario
from ...scenarios.trace import PARAM
from ...subjects.runner import run
from ..expectations import Expected
from ..judge import judge
from ..outcome import Outcome
from .law import Law


@dataclass(frozen=True)
class StaysFinite(Law):
    """It steps, and no parameter becomes NaN or infinite."""

    name = "any finite value"

    def judge(self, scenario: Scenario) -> Outcome:
        anything = [Expected((p.name,), PARAM, p.value, np.inf) for p in scenario.params]
        outcome = judge(scenario, run(scenario), lambda _: itertools.repeat(anything), self.name)
        return Outcome(outcome.faults)
