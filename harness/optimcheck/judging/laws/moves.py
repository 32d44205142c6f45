"""The least that can be asked of a parameter whose right value is not known."""

from dataclasses import dataclass, replace

import numpy as np

from optim_db import COMPLEX

from ...results.verdicts import UNCOMPARED, UNRESOLVED, Gap
from ...scenarios.scenario import Param, Scenario
from ...scenarios.trace import PARAM
from ...subjects.runner import run
from .. import twins
from ..outcome import Fault, Outcome
from .law import Law
from .twin import MatchesTwin


@dataclass(frozen=True)
class MovesWithItsTwin(Law):
    """Each parameter that moves in a twin moves too, by whatever amount."""

    law: MatchesTwin

    @property
    def name(self) -> str:
        return self.law.name

    def judge(self, scenario: Scenario) -> Outcome:
        # Some rules wait a few steps before they first move, counting from when a group is added.
        scenario = replace(
            scenario, events=scenario.events + scenario.events[-1:] * len(scenario.steps)
        )
        trace, twin = run(scenario), twins.merged(list(map(run, self.law.twins(scenario))))
        if trace.crash or twin.crash:
            # The law that this stands in for has reported it.
            return Outcome(gap=Gap(UNCOMPARED, "it crashes, as another case shows"))
        if not twins.moved(twin) or not twins.finite(trace):
            return Outcome(gap=Gap(UNRESOLVED, "its twin never moves, or its result is not finite"))

        def moved(name: str) -> tuple[bool, bool]:
            ours, theirs = (
                np.any(t.first[name][PARAM] != t.last[name][PARAM]) for t in (trace, twin)
            )
            return bool(ours), bool(theirs)

        symptom = "the parameter is never updated"
        return Outcome(
            [
                Fault(
                    kind="wrong",
                    code="never_updated",
                    symptom=symptom,
                    message=f"{symptom} ({param.name}), though it is with {self.name}",
                    param=param.name,
                    claim=f"param.detach().flatten().tolist() != {_listed(param)}",
                )
                for param in scenario.params
                if param.name in twin.last and moved(param.name) == (False, True)
            ]
        )


def _listed(param: Param) -> list[complex]:
    values = (
        param.value.reshape(param.size, -1) @ [1, 1j] if param.dtype in COMPLEX else param.value
    )
    return list(np.ravel(values).tolist())
