"""The laws for what runs on several ranks, or through their checkpoints."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from optim_db import codes

from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...scenarios.trace import PARAM
from ...subjects.runner import run, traces_by_rank
from ..expectations import Expected
from ..judge import judge
from ..outcome import Fault, Outcome
from .finite import StaysFinite
from .law import Law
from .twin import MatchesTwin
from .untried import Skipped


@dataclass(frozen=True)
class ReplicasAgree(Law):
    """Every rank has the same parameters, bit for bit."""

    name = "another rank's replica"

    def judge(self, scenario: Scenario) -> Outcome:
        first, *others = traces_by_rank(scenario)
        if first.crash:
            return Outcome([Fault.of(first.crash, first.length)])
        for other in others:
            expected = [
                [Expected((name,), PARAM, frame[name][PARAM], 0.0) for name in frame]
                if frame
                else []
                for frame in other
            ]
            faults = judge(scenario, first, lambda _: expected[1:], self.name).faults  # noqa: B023
            if faults := [fault for fault in faults if fault.code == codes.DIFFERS]:
                return Outcome([replace(fault, code=codes.REPLICAS_DIFFER) for fault in faults])
        return StaysFinite().judge(scenario)


@dataclass(frozen=True)
class MatchesUnsharded(MatchesTwin):
    """The result is that of one process, which steps whole tensors and never stops."""

    twin: str = "one unsharded process"
    transform: Callable[[Scenario], Scenario] = transforms.unsharded

    def judge(self, scenario: Scenario) -> Outcome:
        if run(self.transform(scenario)).crash:
            return Skipped("it crashes in one unsharded process too").judge(scenario)
        outcome = MatchesTwin(self.twin, self.transform, exact=not scenario.mesh).judge(scenario)
        if scenario.mesh and outcome.conclusive and not outcome.faults:
            return ReplicasAgree().judge(scenario)
        return outcome
