"""Copying an optimizer's parameters and state out, as one frame of a trace."""

from collections.abc import Collection
from typing import Any

import numpy as np
from torch import Tensor
from torch.optim import Optimizer

from ...scenarios.scenario import Param, Scenario
from ...scenarios.trace import Frame
from ..subject import Subject


def frame_of(
    scenario: Scenario,
    subject: Subject,
    optimizer: Optimizer,
    params: list[Tensor],
    started: Collection[str],
) -> Frame:
    """Copy each parameter, with its state if it has `started` to get gradients."""
    frame: Frame = {}
    all_started = bool(started) and scenario.entry.couples_parameters
    for spec, param in zip(scenario.params, params, strict=True):
        arrays = subject.snapshot(optimizer, param, all_started or spec.name in started)
        frame |= _split(spec, arrays) if spec.parts else {spec.name: arrays}
    return frame


def _split(whole: Param, arrays: dict[str, Any]) -> Frame:
    """A concatenated parameter and its state, as they would be for each of its parts."""
    frame: Frame = {}
    start = 0
    for part in whole.parts:
        cut = slice(start, start := start + part.value.size)
        frame[part.name] = {
            key: np.ravel(values)[cut].reshape(part.value.shape)
            if values.shape == whole.value.shape
            else values
            for key, values in arrays.items()
        }
    return frame
