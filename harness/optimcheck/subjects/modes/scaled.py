"""Steps under a GradScaler."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from optim_db.devices import device_type, type_name
from optim_db.releases import LATEST, reached

from ...core.errors import InapplicableCase
from ...scenarios.scenario import Scenario, Step, StepMode
from ..host.machine import BUILD
from ..training import Script, Training

LOSS_SCALE = 2.0**6


@dataclass(frozen=True)
class Scaled(StepMode):
    """Gradients are scaled up, and a GradScaler steps. On an overflow, the first is infinite."""

    #: Call `unscale_` first, and clip at a norm that only gradients still scaled can reach.
    clip: float | None = None
    transparent = True

    def stepper(self, training: Training) -> Callable[[Step], None]:
        scaler = grad_scaler(training.scenario.params[0].device)

        def scaled_step(step: Step) -> None:
            training.gradients(step)
            grads = [p.grad for p in training.params if p.grad is not None]
            if not grads:
                raise InapplicableCase(
                    "no gradient is left after the backward pass for a GradScaler to check"
                )
            scale = scaler.scale(torch.ones((), device=grads[0].device)).item()
            for grad in grads:
                grad.mul_(scale)
            if step.overflow:
                grads[0].mul_(torch.inf)
            if self.clip:
                scaler.unscale_(training.optimizer)
                torch.nn.utils.clip_grad_norm_(training.params, self.clip)
            training.seed()
            scaler.step(training.optimizer)
            scaler.update()

        return scaled_step

    def setup_source(self, script: Script) -> Iterator[str]:
        if hasattr(torch.amp, "GradScaler"):
            kind = type_name(script.scenario.params[0].device)
            yield f"scaler = torch.amp.GradScaler({kind!r}, init_scale={LOSS_SCALE})"
        else:
            yield f"scaler = torch.cuda.amp.GradScaler(init_scale={LOSS_SCALE})"

    def step_source(self, script: Script, step: Step) -> Iterator[str]:
        grads = [f"{p.name}.grad" for p in script.scenario.params if p.name in step.grads]
        yield from script.gradients(step)
        yield f"scale = scaler.scale(torch.ones((), device={grads[0]}.device)).item()"
        yield from (f"{grad}.mul_(scale)" for grad in grads)
        if step.overflow:
            yield f"{grads[0]}.mul_(torch.inf)"
        if self.clip:
            yield "scaler.unscale_(optimizer)"
            yield f"torch.nn.utils.clip_grad_norm_({script.params}, {self.clip})"
        yield from script.seed()
        yield from ("scaler.step(optimizer)", "scaler.update()")


def with_clipping(scenario: Scenario) -> Scenario:
    """The scenario under a GradScaler, with `unscale_` and clipping before each step."""
    norms = (math.hypot(*map(np.linalg.norm, step.grads.values())) for step in scenario.steps)
    mode = Scaled(clip=math.ceil(2 * max(norms) + 1))
    return replace(scenario, mode=mode, tags={**scenario.tags, "unscale_ first": True})


def grad_scaler(device: str) -> Any:
    """A GradScaler for the device, or `None` if this torch has none."""
    if not reached(BUILD, device_type(device).grad_scaler_since or LATEST):
        return None
    if hasattr(torch.amp, "GradScaler"):
        return torch.amp.GradScaler(type_name(device), init_scale=LOSS_SCALE)
    return torch.cuda.amp.GradScaler(init_scale=LOSS_SCALE)
