"""Steps replayed from a CUDA graph."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ...scenarios.scenario import Step, StepMode
from ..training import Script, Training


@dataclass(frozen=True)
class Graphed(StepMode):
    """The second step is recorded, and all from then on replay it.

    A graph reads gradients from where it recorded them, so each new one is copied there.
    """

    def stepper(self, training: Training) -> Callable[[Step], None]:
        graph = torch.cuda.CUDAGraph()
        recorded: list[Any] = []
        steps_made = 0

        def graphed_step(step: Step) -> None:
            nonlocal steps_made
            steps_made += 1
            if steps_made == 1:
                training.step(step)
                return
            training.gradients(step)
            if steps_made == 2:
                recorded.extend(p.grad for p in training.params)
                with torch.cuda.device(training.params[0].device), torch.cuda.graph(graph):
                    training.optimizer.step()
            for p, grad in zip(training.params, recorded, strict=True):
                grad.copy_(p.grad)
            graph.replay()

        return graphed_step

    def setup_source(self, script: Script) -> Iterator[str]:
        yield "graph = torch.cuda.CUDAGraph()"

    def step_source(self, script: Script, step: Step) -> Iterator[str]:
        if script.steps_made == 0:
            yield from script.step(step)
            return
        yield from script.gradients(step)
        if script.steps_made == 1:
            device = f"{script.scenario.params[0].name}.device"
            yield f"recorded = [p.grad for p in {script.params}]"
            yield f"with torch.cuda.device({device}), torch.cuda.graph(graph):"
            yield "    optimizer.step()"
        yield from (f"for p, grad in zip({script.params}, recorded):", "    grad.copy_(p.grad)")
        yield "graph.replay()"
