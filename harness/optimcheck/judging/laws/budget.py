"""The laws that count what a step costs, and hold that to the entry's budget."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from optim_db import codes
from optim_db.budget import COUNTS, SLACK

from ...results.records import Cost
from ...results.verdicts import INAPPLICABLE, Gap
from ...scenarios.scenario import Scenario
from ...subjects.crashes import crash_of
from ...subjects.host import torch_state
from ...subjects.scripts.quoting import Names
from ...subjects.training import Training
from ..outcome import Fault, Outcome
from .asserts import Asserts
from .law import Law


@dataclass(frozen=True)
class WithinBudget(Law):
    #: `count(params, build, closure_for, **arguments)` gives the counts, and the lines of each.
    count: Callable[..., tuple[dict[str, float], dict[str, Any]]]
    limits: Mapping[str, float]
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "its budget"

    @property
    def rests_on_options(self) -> bool:
        return True

    def judge(self, scenario: Scenario) -> Outcome:
        with torch_state.set_for(scenario):
            training = Training(scenario)
            fixtures = training.params, training.build, training.closure_for
            try:
                counts, lines = self.count(*fixtures, **self.arguments)
            except (Exception, SystemExit) as error:
                crash = crash_of(error, scenario.entry, new_input=True)
                return Outcome(
                    gap=Gap(INAPPLICABLE, f"it cannot be counted: {Fault.of(crash).symptom}")
                )
        cost = Cost(counts, {name: dict(own) for name, own in lines.items() if own})
        over = (name for name in counts if counts[name] > self.limits.get(name, math.inf) + SLACK)
        return Outcome([self._fault(name, cost) for name in over], cost=cost)

    def _fault(self, name: str, cost: Cost) -> Fault:
        symptom = f"over its budget for {COUNTS[name]}"
        numbers = f"{cost.spelt(name)}, where {self.limits[name]:g} is allowed"
        message = "\n  ".join([f"{symptom}: {numbers}", *cost.lines.get(name, ())])
        return Fault(kind="wrong", code=codes.OVER_BUDGET, symptom=symptom, message=message)

    def source(self, scenario: Scenario, names: Names) -> list[str]:
        given = ", ".join(["params, build, closure_for", *self.arguments])
        body = Asserts(self.count, self.arguments).fixtures_source(scenario, names)
        body += [f"counts, lines = {names.quoted(self.count)}({given})"]
        for name, most in self.limits.items():
            body += [f"assert counts.get({name!r}, 0) <= {most + SLACK:g}, (counts, lines)"]
        return body
