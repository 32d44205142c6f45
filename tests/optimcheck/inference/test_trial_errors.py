"""A scheduler or an average that cannot run: a bug fails, and a missing input is not checked."""

import copy
import sys

import pytest
import torch

from optimcheck import check_optimizer
from optimcheck.core.memory import GIB
from optimcheck.core.settings import Settings
from optimcheck.engine.execution import run_cell
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import resolved
from optimcheck.results.verdicts import NO_MEMORY


def create_scheduler(on_init=lambda self: None, on_step=lambda self: None):
    class Scheduler:
        def __init__(self, optimizer, total_steps, curve=None):
            self.optimizer, self.total_steps, self.curve = optimizer, total_steps, curve
            on_init(self)

        def step(self):
            on_step(self)

    return Scheduler


def create_average(on_update):
    class ModelEma:
        def __init__(self, model, decay=0.99):
            self.module, self.decay = copy.deepcopy(model), decay

        def register(self):
            self.registered = True

        @torch.no_grad()
        def update(self, model):
            on_update(self)
            for average, param in zip(self.module.parameters(), model.parameters(), strict=True):
                average.lerp_(param, 1 - self.decay)

    return ModelEma


def create_optimizer(on_step):
    class Descent(torch.optim.SGD):
        def step(self, closure=None):
            on_step(self)
            return super().step(closure)

        def __init__(self, params, lr=0.1):
            super().__init__(params, lr)

    return Descent


def fail_without_naming_an_input(self):
    raise RuntimeError("the buffer is corrupt")


def require_a_call(self):
    raise RuntimeError("call register() first")


def reject_input(self):
    raise ValueError("it needs a sharded model")


@pytest.mark.parametrize("create", [create_scheduler, create_average])
@pytest.mark.parametrize(
    ("action", "error"),
    [
        (lambda self: undefined_name, "NameError"),  # noqa: F821
        (lambda self: self.misspelled, "AttributeError"),
        (lambda self: 1 / 0, "ZeroDivisionError"),
        (lambda self: len(1, 2), "TypeError"),
        (lambda self: torch.zeros(2) + torch.zeros(3), "RuntimeError"),
        (fail_without_naming_an_input, "RuntimeError"),
    ],
)
def test_a_bug_fails_one_cell(create, action, error):
    results = check_optimizer(create(action), devices=["cpu"])
    (result,) = (result for result in results if result.verdict != "skipped")
    assert result.verdict == "failed"
    assert {finding.symptom.partition(":")[0] for finding in result.findings} == {error}


@pytest.mark.parametrize(
    "cls",
    [
        create_scheduler(reject_input),
        create_scheduler(lambda self: self.curve(0)),
        create_scheduler(lambda self: list(self.total_steps)),
        create_scheduler(lambda self: self.optimizer.param_groups[0]["betas"]),
        create_scheduler(lambda self: self.optimizer.base_optimizer),
        create_scheduler(lambda self: __import__("absent_dependency")),
        create_average(reject_input),
        create_average(require_a_call),
        create_average(lambda self: self.registered),
        create_average(lambda self: self.module.config),
    ],
)
def test_a_missing_input_is_not_checked(cls):
    results = check_optimizer(cls, devices=["cpu"])
    assert {result.verdict for result in results} == {"skipped"}


@pytest.mark.slow
def test_a_module_with_a_broken_scheduler_and_average_fails(gate, tmp_path):
    (tmp_path / "broken.py").write_text(
        "class Scheduler:\n"
        "    def __init__(self, optimizer): self.lr = self.base_lr\n"
        "    def step(self): pass\n"
        "class ModelEma:\n"
        "    def __init__(self, model): pass\n"
        "    def update(self, model): self.count += 1\n"
    )
    status, _, report = gate(tmp_path, "broken", "--markdown=report.md")
    failed = {result.optimizer for result in report.results if result.verdict == "failed"}
    assert (status, failed, len(report.scripts)) == (1, {"Scheduler", "ModelEma"}, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
class TestMemoryLimit:
    @staticmethod
    def allocate(_):
        return torch.UntypedStorage(GIB // 2)  # not initialized, so no page is touched

    @pytest.mark.parametrize("create", [create_scheduler, create_average, create_optimizer])
    def test_probing_is_limited(self, create):
        (target,) = resolved({"a:A": create(self.allocate)}, memory_limit=GIB // 4)
        assert target.entry.skips_everything
        assert "memory" in target.entry.skips[0].reason

    @pytest.mark.slow
    def test_the_memory_option_limits_probing_and_an_abort_is_no_finding(self, gate, tmp_path):
        (tmp_path / "large.py").write_text(
            "import os, torch\n"
            "class Scheduler:\n"
            "    def __init__(self, optimizer): torch.UntypedStorage(2 * 2**30)\n"
            "    def step(self): pass\n"
            "class Aborts(torch.optim.SGD):\n"
            "    def step(self):\n"
            "        os.write(2, b'terminate called: std::bad_alloc')\n"
            "        os.abort()\n"
        )
        status, _, report = gate(tmp_path, "large", "SGD", "--memory=1", "--check=side_effects")
        results = [result for result in report.results if result.optimizer != "SGD"]
        assert status == 0
        assert {(result.optimizer, result.reason) for result in results} == {
            ("Scheduler", NO_MEMORY.reason),
            ("Aborts", NO_MEMORY.reason),
        }

    @pytest.mark.parametrize("create", [create_scheduler, create_average])
    def test_probing_within_the_limit_succeeds(self, create):
        (target,) = resolved({"a:A": create(self.allocate)}, memory_limit=GIB)
        assert not target.entry.skips

    @pytest.mark.parametrize(
        "cls",
        [create_scheduler(on_step=allocate), create_average(allocate)],
        ids=["step", "update"],
    )
    def test_a_failed_allocation_in_a_case_is_no_finding(self, cls):
        targets = resolved({"a:A": cls}, memory_limit=GIB)
        results = list(map(run_cell, plan(targets, Settings(devices="cpu", memory=0.25)).cells))
        assert [finding for result in results for finding in result.findings] == []
        assert NO_MEMORY.reason in {result.reason for result in results}
