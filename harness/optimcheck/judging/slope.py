"""The slope test, for half precision, where a bound on one element admits an error of 10%.

Most of that bound is rounding that differs from element to element. It averages out in the
slope of observed on expected updates, over thousands of elements. An error of scale does not.
"""

import itertools

import numpy as np

from optim_db import codes

from ..core.formats import format_of
from ..scenarios.scenario import Scenario
from ..scenarios.trace import PARAM, Trace
from .expectations import BOUNDS_ALLOWED, bounds
from .outcome import Fault

STANDARD_ERRORS = 6


def slope_faults(scenario: Scenario, trace: Trace) -> list[Fault]:
    """Fit the slope for a scenario of one large parameter, whose trace has passed the judge."""
    (param,) = scenario.params
    steps = zip(
        itertools.pairwise(trace),
        bounds(scenario, trace),
        bounds(scenario, trace, shared_errors_only=True),
        strict=True,
    )
    for step, (frames, (*_, expected), (*_, shared)) in enumerate(steps, 1):
        before, after = (frame[param.name][PARAM] for frame in frames if frame)
        update = expected.value - before
        if not (energy := np.sum(update**2)):
            continue
        weights = update / energy
        slope = np.sum(weights * (after - before))
        # Each error is at worst uniform within its bound. One more rounding may be biased,
        # as that of adding a constant to values on a grid is.
        noise = np.sqrt(np.sum((weights * expected.allowed / BOUNDS_ALLOWED) ** 2) / 3)
        bias = np.sum(abs(weights) * shared.allowed / BOUNDS_ALLOWED) + format_of(param.dtype).unit
        allowed = bias + STANDARD_ERRORS * noise
        if abs(slope - 1) > allowed:
            symptom = "the update is out of scale with the reference"
            message = (
                f"{symptom}: {slope:.4f} times as large over {param.size} elements, "
                f"allowed 1 ± {allowed:.4f}"
            )
            listed = ", ".join(f"{weight:.6g}" for weight in weights.flat)
            fitted = f"param.detach().cpu().double().flatten() @ torch.tensor([{listed}]).double()"
            claim = f"abs({fitted} - {1 + np.sum(weights * before):.6g}) <= {allowed:.3g}"
            return [
                Fault(
                    kind="wrong",
                    code=codes.OUT_OF_SCALE,
                    tensor=PARAM,
                    symptom=symptom,
                    message=message,
                    step=step,
                    param=param.name,
                    claim=claim,
                )
            ]
    return []
