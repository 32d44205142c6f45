"""A long run is judged as it goes, to the same verdict."""

import tracemalloc
from dataclasses import replace

import pytest
from torch.optim import SGD, Adam

from optimcheck import check_optimizer
from optimcheck.inference import short_runs
from optimcheck.judging.laws import MatchesReference, MatchesTwin, StaysFinite
from optimcheck.subjects.host.machine import BUILD

STEPS, ELEMENTS = 600, 2000
FOREACH = MatchesTwin("foreach", lambda scenario: replace(scenario, impl="foreach"))


class FailsLate(SGD):
    def step(self):
        super().step()
        self.count = getattr(self, "count", 0) + 1
        if self.count == STEPS - 5 and not self.defaults["foreach"]:
            self.param_groups[0]["params"][0].detach()[7] = float("nan")


@pytest.mark.parametrize(
    ("law", "changes"),
    [(MatchesReference(), {}), (FOREACH, {}), (FOREACH, {"reference": None}), (StaysFinite(), {})],
    ids=["reference", "twin", "twin without a reference", "finite"],
)
@pytest.mark.slow
def test_a_late_fault_is_found_in_little_memory(entry_for, law, changes):
    entry = entry_for(FailsLate, **changes).on(BUILD)
    short = short_runs.scenario(entry, shapes=[(ELEMENTS,)], steps=2)
    law.judge(short)  # so that imports are not counted
    tracemalloc.start()
    try:
        (fault,) = law.judge(replace(short, events=short.events * (STEPS // 2))).faults
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (fault.code, fault.step, fault.element["index"]) == ("not_finite", STEPS - 5, [7])
    assert peak < STEPS * ELEMENTS * 8 / 3  # a third of one trace


@pytest.mark.parametrize("changes", [{}, {"reference": None}])
def test_results_do_not_depend_on_what_is_kept(entry_for, monkeypatch, changes):
    def results():
        entry = entry_for(Adam, **changes)
        checks = ["reference", "impl_parity", "resume", "groups", "layout"]
        return check_optimizer(
            entry, checks=checks, dtypes=["float32"], devices=["cpu"], known_defects=False
        )

    kept = results()
    assert any(result.findings for result in kept)
    monkeypatch.setattr("optimcheck.scenarios.scenario.MOST_NUMBERS_KEPT", 0)
    assert results() == kept
