"""Steps under `torch.compile`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch

from ...scenarios.scenario import Step, StepMode
from ..training import Script, Training


@dataclass(frozen=True)
class Compiled(StepMode):
    """The step is traced, and run by a backend of the compiler."""

    backend: str
    float32_scalars = True
    compiles = True

    def stepper(self, training: Training) -> Callable[[Step], None]:
        def compiled_step(step: Step) -> None:
            training.gradients(step)
            torch.compile(lambda: training.optimizer.step(), backend=self.backend)()

        return compiled_step

    def step_source(self, script: Script, step: Step) -> Iterator[str]:
        yield from script.gradients(step)
        yield f"torch.compile(lambda: optimizer.step(), backend={self.backend!r})()"


@dataclass(frozen=True)
class CompilesItself(StepMode):
    """A plain step, with the optimizer's own `torch.compile` left on."""

    float32_scalars = True
    compiles = True
