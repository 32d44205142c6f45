"""Skipping ahead in time."""

from dataclasses import dataclass, replace
from typing import Any

from optim_db import OptimizerInfo
from optim_db.options import Options

from ...scenarios.scenario import ReferenceState, Scenario
from ...scenarios.transforms import midway
from .call import Call
from .set_options import updated


@dataclass(frozen=True)
class JumpTo(Call):
    """Set the step count of each parameter that has stepped, as if it had made that many."""

    count: int

    @property
    def facts(self) -> Options:
        return {"step count": self.count}

    def call(self, entry: OptimizerInfo) -> tuple[Any, ...]:
        return jump_to, entry.step_count, self.count

    def follow(self, reference: ReferenceState) -> None:
        reference.count = self.count if reference.count else 0


def jump_to(optimizer: Any, params: Any, key: str, count: int) -> None:
    for state in filter(None, map(optimizer.state.get, params)):
        state[key] = updated(state[key], count if state[key] else 0)


def late_in_bfloat16(scenario: Scenario) -> Scenario:
    """The scenario past step 1,000, with a default dtype that cannot count beyond 256."""
    late = midway(scenario, JumpTo(1001)) if scenario.entry.step_count else scenario
    return replace(late, default_dtype="bfloat16")
