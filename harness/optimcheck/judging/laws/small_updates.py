"""The law for stochastic rounding and for compensated sums."""

from dataclasses import dataclass

import numpy as np

from optim_db import codes

from ...scenarios import transforms
from ...scenarios.scenario import Param, Scenario
from ...scenarios.trace import PARAM
from ...subjects.runner import run
from ..outcome import Fault, Outcome
from .law import Law


@dataclass(frozen=True)
class KeepsSmallUpdates(Law):
    """Each parameter moves, on average, more than half and less than twice as far as in float32.

    Rounding to nearest moves it not at all. Truncation moves it a whole ulp on every step, or not
    at all. Every element of a parameter must start from one value.
    """

    #: What moves it: "updates" or "steps of weight decay".
    cause: str
    name = "float32, on average"

    def judge(self, scenario: Scenario) -> Outcome:
        if crash := (trace := run(scenario)).crash:
            return Outcome([Fault.of(crash, trace.length)])
        got, wanted = mean_moves(scenario), mean_moves(in_float32(scenario))
        wrong = [p for p in scenario.params if not 0.5 < got[p.name] / wanted[p.name] < 2]
        return Outcome([self._fault(p, got[p.name], wanted[p.name]) for p in wrong])

    def _fault(self, param: Param, got: float, wanted: float) -> Fault:
        symptom = f"small {self.cause} do not add up in half precision"
        mean = f"(param.float().mean().item() - {param.value.flat[0].item()!r})"
        return Fault(
            kind="wrong",
            code=codes.LOST_UPDATES,
            symptom=symptom,
            message=f"{symptom}: {param.name} moves by {got:.3g}, and in float32 by {wanted:.3g}",
            param=param.name,
            claim=f"0.5 < {mean} / {wanted:.3g} < 2",
        )


def in_float32(scenario: Scenario) -> Scenario:
    return transforms.with_params(scenario, dtype="float32")


def mean_moves(scenario: Scenario) -> dict[str, float]:
    """By parameter. NaN if the run crashes."""
    trace = run(scenario)
    return {
        p.name: np.nan if trace.crash else float(np.mean(trace.last[p.name][PARAM] - p.value))
        for p in scenario.params
    }
