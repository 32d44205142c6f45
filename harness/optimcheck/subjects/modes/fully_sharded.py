"""Parameters of a module under the real `fully_shard`, with gradients from its backward pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from ...scenarios.scenario import ParameterKind, Scenario, Step, StepMode
from ..data import tensors
from ..scripts import literals
from ..training import Script, Training


class WeightedSum(torch.nn.ParameterList):
    """Its loss has exactly the gradients that it is given, so it can follow any scenario."""

    def __call__(self, grads: list[Tensor]) -> Any:
        return torch.nn.Module.__call__(self, grads)

    def forward(self, grads: list[Tensor]) -> Any:
        return sum((p * grad).sum() for p, grad in zip(self, grads, strict=True))


def under_fully_shard(values: list[Tensor]) -> list[Any]:
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    size = (torch.distributed.get_world_size(),)
    mesh = init_device_mesh(values[0].device.type, size)
    fully_shard(model := WeightedSum(values), mesh=mesh)
    params: list[Any] = list(model.parameters())
    params[0].model = model
    return params


@dataclass(frozen=True)
class _Backward(StepMode):
    transparent = True

    def stepper(self, training: Training) -> Callable[[Step], None]:
        def backward_and_step(step: Step) -> None:
            params = training.scenario.params
            grads = [tensors.tensor(step.grads[p.name], p.dtype, p.device) for p in params]
            training.optimizer.zero_grad()
            training.params[0].model(grads).backward()  # type: ignore[attr-defined]
            training.step_with(training.optimizer, lambda: None)

        return backward_and_step

    def step_source(self, script: Script, step: Step) -> Iterator[str]:
        params, names = script.scenario.params, script.names
        grads = [
            literals.tensor(step.grads[p.name], p.dtype, p.device, None, "float32", names)
            for p in params
        ]
        yield "optimizer.zero_grad()"
        yield f"{params[0].name}.model([{', '.join(grads)}]).backward()"
        yield from script.step_with("optimizer")


def fully_sharded(scenario: Scenario, ranks: int) -> Scenario:
    kind = ParameterKind(parameters=under_fully_shard)
    return replace(scenario, kind=kind, mode=_Backward(), mesh=(ranks,))
