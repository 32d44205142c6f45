"""The law that an optimizer computes what its reference does."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

from optim_db import codes

from ...core.caches import per_run
from ...results.verdicts import UNCOMPARED
from ...scenarios.scenario import Scenario
from ...scenarios.trace import PARAM, Frames, Trace
from ...subjects.runner import run
from ..expectations import Expected, bounds, can_resync, free_running
from ..judge import judge
from ..outcome import Fault, Outcome
from ..precision import precision_of
from ..slope import slope_faults
from .finite import StaysFinite
from .law import Law


@dataclass(frozen=True, kw_only=True)
class MatchesReference(Law):
    """Parameters and state are the reference's, after every step."""

    #: Start each step from the optimizer's own tensors. Otherwise errors may pile up.
    resync: bool = True
    #: Add the slope test.
    slope: bool = False
    name = "the reference"
    uses_reference = True

    def judge(self, scenario: Scenario) -> Outcome:
        trace = run(scenario)
        if not trace.held or trace.crash or len(scenario.entry.impls) == 1:
            return self._judge(scenario, trace)
        # Implementations often agree bit for bit, and one verdict then serves them all.
        precisions = tuple(precision_of(scenario, param) for param in scenario.params)
        outcomes = _outcomes_by_digest(self, replace(scenario, impl=None), precisions)
        if trace.digest not in outcomes:
            outcomes[trace.digest] = self._judge(scenario, trace)
        return outcomes[trace.digest]

    def expectations(self, scenario: Scenario, frames: Frames) -> Iterable[list[Expected]]:
        return bounds(scenario, frames) if self._resyncs(scenario) else free_running(scenario)

    @property
    def self_contained(self) -> Law:
        return replace(self, resync=False)

    def _resyncs(self, scenario: Scenario) -> bool:
        return self.resync and can_resync(scenario)

    def _judge(self, scenario: Scenario, trace: Trace) -> Outcome:
        keys: set[str] = set()

        def oracle(frames: Frames) -> Iterator[list[Expected]]:
            return map(noted, self.expectations(scenario, frames))

        def noted(items: list[Expected]) -> list[Expected]:
            keys.update(item.key for item in items)
            return items

        resynced = self._resyncs(scenario)
        outcome = judge(scenario, trace, oracle, self.name, resynced=resynced)
        if not outcome.faults and outcome.gap and outcome.gap.code == UNCOMPARED:
            # The reference met a branch too close to call, or state that it cannot decode.
            # Neither leads to a NaN.
            outcome = replace(outcome, faults=StaysFinite().judge(scenario).faults)
        if outcome.faults or not outcome.conclusive:
            return outcome
        slope = slope_faults(scenario, trace) if self.slope and resynced else []
        return Outcome(slope + _unjudged_state(trace, keys))


@per_run(64)
def _outcomes_by_digest(*case: Hashable) -> dict[int, Outcome]:
    return {}


def _unjudged_state(trace: Trace, judged: set[str]) -> list[Fault]:
    keys = {key for arrays in trace.last.values() for key in arrays}
    advice = "add it to the reference, or to the entry's state_names or scratch_state"
    return [
        Fault(
            kind="convention",
            code=codes.UNJUDGED_STATE,
            tensor=key,
            symptom=(symptom := f"state {key!r} is not judged"),
            message=f"{symptom}: {advice}",
            claim=f"{key!r} not in state",
        )
        for key in sorted(keys - judged - {PARAM})
    ]
