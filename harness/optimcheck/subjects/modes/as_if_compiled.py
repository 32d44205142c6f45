"""Eager steps that take the branches meant for the compiler."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from unittest import mock

from ...scenarios.scenario import Step, StepMode
from ..scripts.quoting import indented
from ..training import Script, Training


@dataclass(frozen=True)
class AsIfCompiled(StepMode):
    """The step runs eagerly, but is told that it is being compiled."""

    float32_scalars = True

    def stepper(self, training: Training) -> Callable[[Step], None]:
        def told_step(step: Step) -> None:
            with mock.patch("torch.compiler.is_compiling", lambda: True):
                training.step(step)

        return told_step

    def setup_source(self, script: Script) -> Iterator[str]:
        yield "from unittest import mock"

    def step_source(self, script: Script, step: Step) -> Iterator[str]:
        yield "with mock.patch('torch.compiler.is_compiling', lambda: True):"
        yield from indented(script.step(step))
