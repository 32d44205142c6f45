"""Adding a group of parameters after training has begun."""

from collections.abc import Iterator
from dataclasses import dataclass

from optim_db.options import Options

from ...scenarios import transforms
from ...scenarios.scenario import Event, Scenario
from ..training import Script, Training


@dataclass(frozen=True)
class AddGroup(Event):
    """Call `add_param_group` with a group that the constructor did not get."""

    group: int

    def play(self, training: Training) -> None:
        training.groups.append(self.group)
        training.optimizer.add_param_group(training.group(self.group))

    def source(self, script: Script) -> Iterator[str]:
        script.groups.append(self.group)
        yield f"optimizer.add_param_group({script.group(self.group)})"

    @property
    def facts(self) -> Options:
        return {"add_param_group": True}

    @property
    def adds_groups(self) -> tuple[int, ...]:
        return (self.group,)


def with_group_added(scenario: Scenario) -> Scenario:
    """The scenario with the second of its two groups added after the first step."""
    late = {param.name for param in scenario.params if param.group}
    absent = transforms.without_grads(scenario, lambda t, name: t == 1 and name in late)
    return transforms.after_steps(absent, [1], AddGroup(1))
