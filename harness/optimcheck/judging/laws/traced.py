"""The law for a compiled step, which says nothing unless the compiler made a graph of it."""

from dataclasses import dataclass

from ...core.caches import per_run
from ...scenarios.scenario import Scenario
from ...subjects.host import torch_state
from ...subjects.runner import run
from ..outcome import Outcome
from .untried import Skipped
from .wrapping import Wrapping


@dataclass(frozen=True)
class OnceTraced(Wrapping):
    def judge(self, scenario: Scenario) -> Outcome:
        traced, crash = _makes_a_graph(scenario), run(scenario).crash
        if not (traced or crash):
            return Skipped("the compiler makes no graph of its step").judge(scenario)
        return self.law.judge(scenario)


@per_run(256)
def _makes_a_graph(scenario: Scenario) -> bool:
    before = torch_state.graphs_made()
    run(scenario)
    return torch_state.graphs_made() > before
