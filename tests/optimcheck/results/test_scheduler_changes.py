"""`compare` on schedulers and averages, whose cases replace defaults and stop at the end."""

import copy
import json
import math

import pytest
import torch
from torch.optim.lr_scheduler import LambdaLR

from optimcheck.core.settings import Settings
from optimcheck.engine.execution import run_cell
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import targets_of
from optimcheck.results.comparison import compare
from optimcheck.results.report import Report


def create_scheduler(default_steps=1000, max_progress=1):
    def get_cosine_schedule(optimizer, total_steps=default_steps):
        def get_factor(step):
            return (1 + math.cos(math.pi * min(max_progress, step / total_steps))) / 2

        return LambdaLR(optimizer, get_factor)

    return get_cosine_schedule


def create_average(default_decay=0.999):
    class ModelEma:
        def __init__(self, model, decay=default_decay):
            self.module, self.decay = copy.deepcopy(model), decay

        @torch.no_grad()
        def update(self, model):
            for average, param in zip(self.module.parameters(), model.parameters(), strict=True):
                average.lerp_(param, 1 - self.decay)

    return ModelEma


def create_report(subject):
    checks = ["reference", "extremes"]
    settings = Settings(checks=checks, devices="cpu", fingerprints=True)
    results = list(map(run_cell, plan(targets_of([subject]), settings).cells))
    return Report(environment={"torch": "2.13.0"}, settings={}, results=results)


@pytest.mark.parametrize(
    ("create", "change", "expected"),
    [
        (create_scheduler, {"default_steps": 2000}, "default: total_steps=2000, which was 1000"),
        (create_scheduler, {"max_progress": math.inf}, "from step 15"),
        (create_average, {"default_decay": 0.99}, "default: decay=0.99, which was 0.999"),
    ],
)
def test_a_change_is_reported(create, change, expected):
    base = create_report(create())
    assert compare(base, create_report(create())).status == 0
    comparison = compare(base, create_report(create(**change)))
    assert comparison.status == 1
    assert [expected in change.words for change in comparison.changed] == [True]


@pytest.mark.parametrize("create", [create_scheduler, create_average])
def test_a_base_that_lacks_these_records_gives_no_change(create, tmp_path):
    report = create_report(create())
    stored = json.loads(report.to_json())
    for result in stored["results"]:
        del result["defaults"]
        for case in (case for case in result["cases"] if case["label"] == "past-the-end"):
            case["fingerprint"] = None
    (tmp_path / "base.json").write_text(json.dumps(stored))
    assert compare(Report.read(tmp_path / "base.json"), report).status == 0
