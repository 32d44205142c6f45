"""A baseline entry for a deviation from an algorithm waives that deviation and no other."""

import re

import pytest
import torch

from optimcheck import check_optimizer
from optimcheck.results.baseline import reading, updating, waiver
from optimcheck.results.records import Finding, Result
from optimcheck.results.report import Report


def create_report(scale):
    class Lion(torch.optim.Optimizer):
        def __init__(self, params, lr=1e-3, betas=(0.9, 0.99)):
            super().__init__(params, {"lr": lr, "betas": betas})

        @torch.no_grad()
        def step(self):
            for group in self.param_groups:
                for param in (p for p in group["params"] if p.grad is not None):
                    # No small edit of Lion's rule gives this update.
                    param.sub_(2 + param.grad.sin(), alpha=scale * group["lr"])

    results = check_optimizer(Lion, checks=["reference"], dtypes=["float32"], devices=["cpu"])
    return Report(environment={"torch": "2.13.0"}, settings={"profile": "gate"}, results=results)


@pytest.fixture(scope="module")
def baseline_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("baseline") / "baseline.toml"
    assert updating.update(path, [create_report(1)]) == (1, 0)
    return path.read_text()


@pytest.mark.parametrize(
    ("scale", "expected"), [(1 + 1e-6, "known"), (10, "failed"), (-1, "failed")]
)
def test_a_change_of_an_unexplained_deviation_fails(baseline_text, scale, expected):
    waiver.apply(report := create_report(scale), reading.parse(baseline_text, "baseline.toml"))
    assert ([result.verdict for result in report.results], report.warnings) == ([expected], [])


def test_an_entry_with_no_fingerprint_waives_with_a_warning(baseline_text):
    old_text = re.sub(r"fingerprint = .*\n", "", baseline_text)
    waiver.apply(report := create_report(1), reading.parse(old_text, "baseline.toml"))
    assert [result.verdict for result in report.results] == ["known"]
    assert ["has no fingerprint" in warning for warning in report.warnings] == [True]


@pytest.mark.parametrize(
    ("text", "edits", "expected"),
    [
        (": m -> 2 * m", "m -> 2 * m", True),
        (": m -> 2 * m", "m -> 10 * m", False),
        (": m -> 2 * m", "m -> 2 * m; lr -> 10 * lr", False),
        (": m -> # * m", "m -> 10 * m", True),
        ("", "m -> 2 * m; lr -> 10 * lr", True),
    ],
)
def test_an_entry_that_lists_edits_waives_only_those(text, edits, expected):
    message = f"it departs from Lion: {edits}"
    finding = Finding(case="", kind="wrong", code="departs", kwargs={}, message=message)
    cell = {"check": "reference", "impl": None, "dtype": "float32", "device": "cpu"}
    result = Result(optimizer="Lion", **cell, verdict="failed", findings=[finding])
    entry = waiver.Waiver(optimizer="Lion", symptoms=[f"it departs from Lion{text}"], reason="old")
    assert bool(entry.findings_in(result, "2.13.0")) == expected
