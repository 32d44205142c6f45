"""The law that two runs of an optimizer, which should agree, do."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace

from ...results.verdicts import UNRESOLVED, Gap
from ...scenarios.scenario import Scenario
from ...scenarios.trace import Frames, Trace
from ...subjects.runner import run, run_afresh
from .. import twins
from ..conditioning import within_conditioning
from ..expectations import Expected
from ..following import can_follow
from ..judge import judge
from ..outcome import Fault, Outcome
from .law import Law

STILL = Gap(UNRESOLVED, "no parameter moves")
DRAWS_DIFFER = Gap(UNRESOLVED, "it draws other random numbers than its twin")
#: Noise that is beyond the tolerance from so many seeds is a chance of one in many thousands.
OTHER_SEEDS = 12


@dataclass(frozen=True)
class MatchesTwin(Law):
    """The result is that of a transformed scenario, or of several that share out its parameters."""

    #: Completes "differs from ...".
    twin: str
    transform: Callable[[Scenario], Scenario | Sequence[Scenario]]
    _: KW_ONLY
    #: Both do the same arithmetic, so they must agree bit for bit.
    exact: bool = False

    @property
    def name(self) -> str:
        return self.twin

    def twins(self, scenario: Scenario) -> Sequence[Scenario]:
        result = self.transform(scenario)
        return [result] if isinstance(result, Scenario) else result

    def judge(self, scenario: Scenario) -> Outcome:
        trace, scenarios = run(scenario), self.twins(scenario)
        twin = twins.merged(list(map(run, scenarios)))
        if twins.identical(trace, twin):
            return Outcome(gap=None if twins.moved(twin) else STILL)
        if twin.crash and not trace.crash:
            return Outcome([Fault.of(twin.crash, twin.length, f"in {self.name}: ")])
        other_draws: list[Trace] = []
        if scenario.random and not trace.crash and not _draw_alike(scenario, scenarios, twin):
            other_draws = _with_other_draws(scenarios)
            # A draw that seldom changes the result has a spread which a few runs cannot show.
            if any(twins.identical(other, twin) for other in other_draws):
                return Outcome(gap=DRAWS_DIFFER)

        def oracle(frames: Frames) -> Iterable[list[Expected]]:
            if other_draws:
                return within_conditioning(frames, scenarios, twin, other_draws)
            if self.exact:
                return twins.exactly(twin)
            quantised = any(each.quantised for each in (scenario, *scenarios))
            if scenario.entry.reference and can_follow(scenario) and not quantised:
                return twins.within_rounding(scenario, twin)
            return within_conditioning(frames, scenarios, twin)

        return judge(scenario, trace, oracle, self.name)

    def expectations(self, scenario: Scenario, frames: Frames) -> Iterable[list[Expected]]:
        return twins.exactly(twins.merged(list(map(run, self.twins(scenario)))))


def _draw_alike(scenario: Scenario, scenarios: Sequence[Scenario], twin: Trace) -> bool:
    """Whether seeding gives both the same random numbers, in the same places."""
    first, *others = scenarios
    moved = any(event.moves_to for event in scenario.between_steps)
    # An option may add a draw, or turn the sign of one. The default dtype changes their values.
    inputs = ("impl", "params", "options", "default_dtype")
    if others or moved or any(getattr(first, name) != getattr(scenario, name) for name in inputs):
        return False
    return twins.identical(run_afresh(first), twin)


def _with_other_draws(scenarios: Sequence[Scenario]) -> list[Trace]:
    return [
        twins.merged([run_afresh(replace(each, draws=each.draws + n)) for each in scenarios])
        for n in range(1, OTHER_SEEDS + 1)
    ]
