"""The law for an input that an entry says its optimizer may refuse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from optim_db import codes

from ...scenarios.scenario import Scenario
from ...scenarios.trace import PARAM, Crash
from ...subjects.runner import run
from ...subjects.scripts.quoting import Names
from ..outcome import Fault, Outcome
from .wrapping import Wrapping


@dataclass(frozen=True)
class ObeysOrRefuses(Wrapping):
    """It obeys a law; or it raises with this message, and has changed nothing in that step."""

    pattern: str

    def judge(self, scenario: Scenario) -> Outcome:
        outcome = self.law.judge(scenario)
        others = [f for f in outcome.faults if not (f.crash and self._refuses(f.crash))]
        if others == outcome.faults:
            return outcome
        trace = run(scenario)
        if not (trace.crash and self._refuses(trace.crash)):
            return outcome  # its twin refused, which has the same strides throughout
        changes = _changes(trace.crash, scenario.entry.step_count)
        return Outcome(others + [replace(fault, step=trace.length) for fault in changes])

    def _refuses(self, crash: Crash) -> bool:
        return re.search(self.pattern, crash.message) is not None

    def source(self, scenario: Scenario, names: Names) -> list[str] | None:
        crash = run(scenario).crash
        return None if crash and self._refuses(crash) else self.law.source(scenario, names)


def _changes(crash: Crash, step_count: str | None) -> Iterator[Fault]:
    for name, after in crash.after.items():
        # State that is made on a first step is no change, but for a count above 0.
        before = {step_count or "": np.zeros(()), **crash.before[name]}
        for key in (key for key in after if key in before):
            if np.array_equal(before[key], after[key], equal_nan=True):
                continue
            what = "the parameter" if key == PARAM else f"state {key!r}"
            change = np.abs(after[key] - before[key])
            tensor, index = "param" if key == PARAM else f"state[{key!r}]", change.argmax()
            yield Fault(
                kind="wrong",
                code=codes.CHANGED_BEFORE_REFUSING,
                symptom=(symptom := f"changed {what} before it refused"),
                message=f"{symptom} ({name}), by {change.max():g}",
                param=name,
                tensor=key,
                claim=f"{tensor}.flatten()[{index}].item() == {before[key].flat[index].item()!r}",
            )
