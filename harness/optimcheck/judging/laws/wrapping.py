"""A law that adds a condition to another, and is otherwise that one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...scenarios.scenario import Scenario
from ...scenarios.trace import Frames
from ..expectations import Expected
from .law import Law


@dataclass(frozen=True)
class Wrapping(Law):
    law: Law

    @property
    def name(self) -> str:
        return self.law.name

    @property
    def uses_reference(self) -> bool:  # type: ignore[override]
        return self.law.uses_reference

    def twins(self, scenario: Scenario) -> Sequence[Scenario]:
        return self.law.twins(scenario)

    def expectations(self, scenario: Scenario, frames: Frames) -> Iterable[list[Expected]]:
        return self.law.expectations(scenario, frames)

    @property
    def self_contained(self) -> Law:
        return replace(self, law=self.law.self_contained)
