"""A scenario as it is played on the optimizer, and as a script that does the same.

The two classes have the same methods: one acts, and the other gives lines of plain torch.
"""

import contextlib
import itertools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from torch import Tensor
from torch.optim import Optimizer

from optim_db.options import Options

from ..core import heartbeat
from ..scenarios.scenario import Scenario, Step
from ..scenarios.trace import Frame
from .data.frames import frame_of
from .data.gradients import Gradients
from .data.parameters import listed, parameters, parameters_source
from .host import torch_state
from .host.emulation import FakeCuda
from .scripts.quoting import Names, indented
from .subject import Closure, subject_of


def _options_of_group(scenario: Scenario, index: int) -> Options:
    late = index not in scenario.first_groups
    told = subject_of(scenario.entry).added_group_options(scenario.options) if late else {}
    return {**told, **scenario.groups[index]}


class Training:
    """What events and step modes act on."""

    optimizer: Any

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.subject = subject_of(scenario.entry)
        self._gradients = Gradients(scenario, self.subject)
        self.params = parameters(scenario)
        #: The groups that the optimizer has so far.
        self.groups = scenario.first_groups
        #: The step or event under way gives the optimizer something that it has not yet taken.
        self.new_input = True

    def play(self) -> Iterator[Frame | None]:
        """Play every event, and give the frames of a trace."""
        scenario = self.scenario
        with self.on_device():
            self.rebuild()
        stepper = scenario.mode.stepper(self)
        started: set[str] = set()
        yield self.frame(started)
        for event, self.new_input in scenario.novelty():
            if not isinstance(event, Step):
                event.play(self)
                continue
            heartbeat.beat()
            with self._decay_by_hand(event):
                stepper(event)
            if not event.overflow:
                started.update(event.grads)
            if event.watched:
                yield self.frame(started)
            else:
                yield None

    @contextlib.contextmanager
    def _decay_by_hand(self, step: Step) -> Iterator[None]:
        decays = step.subtracted_decay or step.final_decay
        pairs = zip(self.scenario.params, self.params, strict=True)
        before = [(p, p.detach().clone()) for s, p in pairs if decays and s.name in step.grads]
        yield
        for param, old in before:
            param.detach().sub_(old, alpha=step.subtracted_decay).mul_(1 - step.final_decay)

    def frame(self, started: Collection[str]) -> Frame:
        return frame_of(self.scenario, self.subject, self.optimizer, self.params, started)

    def on_device(self) -> contextlib.AbstractContextManager[Any]:
        """A context in which CPU tensors pass for CUDA tensors, if the scenario needs that."""
        return FakeCuda() if self.scenario.emulated else contextlib.nullcontext()

    def build(self, params: Iterable[Any], /, **changes: Any) -> Any:
        heartbeat.beat()
        options = {**self.scenario.kwargs, **changes}
        return self.subject.build(params, options, self.scenario.params[0].device)

    def rebuild(self, **changes: Any) -> None:
        """Replace `optimizer` with a new one on `params`, in the groups so far."""
        plain = self.scenario.groups == ({},)
        given: list[Any] = list(self.params) if plain else list(map(self.group, self.groups))
        self.optimizer = self.build(given, **changes)

    def group(self, index: int) -> dict[str, Any]:
        pairs = zip(self.scenario.params, self.params, strict=True)
        members = [param for spec, param in pairs if spec.group == index]
        return self.subject.group(members, _options_of_group(self.scenario, index))

    def closure_for(self, params: list[Tensor], step: Step | None = None) -> Closure:
        """A closure that gives `params` the gradients of a step, or assigns those of the first."""
        if step:
            return self._gradients.closure(params, step, self.optimizer)
        return self._gradients.closure(params, self.scenario.steps[0])

    def gradients(self, step: Step) -> None:
        self.closure_for(self.params, step)()

    def seed(self) -> None:
        """Make twins draw the same random numbers, whatever else has drawn some."""
        if self.scenario.random:
            torch_state.seed_everything(self.scenario.draws)

    def step_with(self, optimizer: Optimizer, closure: Closure) -> None:
        self.seed()
        heartbeat.beat()
        self.subject.step(optimizer, closure)

    def step(self, step: Step) -> None:
        """Make a plain step."""
        if step.overflow:
            return
        if self.scenario.emulated:
            self.gradients(step)
            with self.on_device():
                self.step_with(self.optimizer, lambda: None)
        else:
            self.step_with(self.optimizer, self.closure_for(self.params, step))


class Script:
    """What events and step modes write to. Its variables are `optimizer`, and `p0`, `p1`, ..."""

    def __init__(self, scenario: Scenario, names: Names) -> None:
        self.scenario, self.names = scenario, names
        self.subject = subject_of(scenario.entry)
        self._gradients = Gradients(scenario, self.subject)
        #: Such as "[p0, p1]".
        self.params = listed(scenario)
        self.groups = scenario.first_groups
        self.steps_made = 0

    def play(self) -> list[str]:
        lines = [*self.parameters(), *self.on_device(self.rebuild())]
        lines += self.scenario.mode.setup_source(self)
        blocks = (
            list(self._whole_step(event) if isinstance(event, Step) else event.source(self))
            for event in self.scenario.events
        )
        for block, repeats in itertools.groupby(filter(None, blocks)):
            count = len(list(repeats))
            lines += block if count == 1 else [f"for _ in range({count}):", *indented(block)]
        return lines

    def _whole_step(self, step: Step) -> Iterator[str]:
        decaying = list(step.grads) if step.subtracted_decay else []
        yield from (f"{name}_before = {name}.detach().clone()" for name in decaying)
        yield from self.scenario.mode.step_source(self, step)
        for name in decaying:
            yield f"{name}.detach().sub_({name}_before, alpha={step.subtracted_decay!r})"
        if step.final_decay:
            yield from (f"{name}.detach().mul_({1 - step.final_decay!r})" for name in step.grads)
        self.steps_made += 1

    def parameters(self) -> Iterator[str]:
        yield from parameters_source(self.scenario, self.names)
        yield from self._gradients.setup_source(self.names)

    def on_device(self, lines: Iterable[str]) -> list[str]:
        if self.scenario.emulated:
            return [f"with {self.names.quoted(FakeCuda)}():", *indented(lines)]
        return list(lines)

    def build(self, params: str, changes: str | None = None, /, **options: Any) -> Iterator[str]:
        options, device = {**self.scenario.kwargs, **options}, self.scenario.params[0].device
        return self.subject.build_source(params, options, device, self.names, changes)

    def rebuild(self, **changes: Any) -> Iterator[str]:
        plain = self.scenario.groups == ({},)
        given = self.params if plain else f"[{', '.join(map(self.group, self.groups))}]"
        return self.build(given, **changes)

    def group(self, index: int) -> str:
        members = ", ".join(p.name for p in self.scenario.params if p.group == index)
        return self.subject.group_source(f"[{members}]", _options_of_group(self.scenario, index))

    def closure(self, step: Step) -> list[str]:
        return ["def closure():", *indented(self.gradients(step))]

    def gradients(self, step: Step) -> Iterator[str]:
        return self._gradients.source(step, self.names)

    @property
    def spare_step(self) -> Step:
        """The step whose gradients `Training.closure_for` assigns by default."""
        return replace(self.scenario.steps[0], zero_grad=None, overflow=False)

    def seed(self) -> Iterator[str]:
        if self.scenario.random:
            own = " + torch.distributed.get_rank()" if self.scenario.mesh else ""
            yield f"{self.names.quoted(torch_state.seed_everything)}({self.scenario.draws}{own})"

    def step_with(self, optimizer: str) -> Iterator[str]:
        yield from self.seed()
        yield from self.subject.step_source(optimizer, self.names)

    def step(self, step: Step, optimizer: str = "optimizer") -> Iterator[str]:
        if not step.overflow:
            yield from self.closure(step) if self.subject.calls_closure else self.gradients(step)
            yield from self.on_device(self.step_with(optimizer))
