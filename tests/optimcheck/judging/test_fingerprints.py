"""Two runs differ if the formula does, and not if only its rounding does."""

import pytest
import torch

from optimcheck import OptimizerInfo
from optimcheck.core.settings import Settings
from optimcheck.engine.execution import run_cell
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import targets_of
from optimcheck.results.comparison import compare
from optimcheck.results.report import Report


def report_of(update, check):
    class Descent(torch.optim.SGD):
        def step(self, closure=None):
            for group in self.param_groups:
                for p in (p for p in group["params"] if p.grad is not None):
                    p.detach().sub_(update(p.grad.to_dense()) * group["lr"])

    entry = OptimizerInfo(Descent, defaults={"lr": 1e-3}, axes={"lr": [0.1]})
    settings = Settings(checks=check, dtypes="float32", devices="cpu", fingerprints=True)
    results = list(map(run_cell, plan(targets_of([entry]), settings).cells))
    return Report(environment={"torch": "2.13.0"}, settings={}, results=results)


@pytest.mark.parametrize("check", ["extremes", "sparse"])
def test_a_slip_of_one_percent_is_a_change_and_another_rounding_is_none(check):
    base = report_of(lambda grad: grad / 3, check)
    rewritten = compare(base, report_of(lambda grad: grad * 0.1 / 0.3, check))
    assert (rewritten.changed, rewritten.uncompared) == ([], [])
    (change,) = compare(base, report_of(lambda grad: grad / 3.03, check)).changed
    assert change.words.startswith("Descent")
    assert "from step 1" in change.words
