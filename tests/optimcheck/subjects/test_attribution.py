"""An exception in optimcheck's own code is an error, and one of the subject's is a finding."""

import copy
import threading
from dataclasses import replace

import pytest
import torch
from torch.optim import SGD

from optimcheck import check_optimizer
from optimcheck.core.errors import HarnessError
from optimcheck.inference import short_runs
from optimcheck.subjects.events.set_options import SetOptions
from optimcheck.subjects.host.machine import BUILD
from optimcheck.subjects.runner import run

RAISES_IN_THE_HARNESS = """
import optimcheck.subjects.data.tensors as tensors
from torch.optim import SGD

tensors.laid_out = None
"""


@pytest.mark.parametrize(
    ("check", "target", "replacement"),
    [
        ("reference", "subjects.data.tensors.arguments", None),  # while it is built
        ("flat_buffer", "subjects.data.frames._split", None),  # while its state is read
        ("side_effects", "subjects.data.gradients.Gradients._changes_dtype", property(len)),
        ("errors", "subjects.subject.Subject.step", None),  # inside an expected refusal
        ("cost", "subjects.host.metering.calling_line", None),  # in a mode, below the subject
    ],
)
def test_an_exception_in_the_harness_is_never_a_finding(monkeypatch, check, target, replacement):
    monkeypatch.setattr(f"optimcheck.{target}", replacement)
    with pytest.raises(HarnessError, match=r"internal error in optimcheck.*TypeError"):
        check_optimizer(torch.optim.Adam, checks=[check], dtypes=["float32"], devices=["cpu"])


def test_an_exception_in_a_scheduler_check_is_never_a_finding(monkeypatch):
    monkeypatch.setattr("optimcheck.subjects.scheduler.rates", None)
    with pytest.raises(HarnessError, match="internal error in optimcheck"):
        check_optimizer(torch.optim.lr_scheduler.StepLR, checks=["reference"], devices=["cpu"])


@pytest.mark.slow
def test_an_internal_error_gives_status_2_and_names_optimcheck(tmp_path, gate):
    (tmp_path / "broken.py").write_text(RAISES_IN_THE_HARNESS)
    status, output, report = gate(tmp_path, "broken:SGD", "--check=resume")
    assert status == 2
    assert "internal error in optimcheck" in output
    assert not any(result.findings for result in report.results)


class Unpicklable(SGD):
    def state_dict(self):
        return {**super().state_dict(), "lock": threading.Lock()}


class TakesNoState(SGD):
    def load_state_dict(self):
        pass


class CopyLosesAParameter(SGD):
    def __setstate__(self, state):
        super().__setstate__(state)
        if "defaults" in state:
            self.param_groups[0]["params"].pop()


class WidensItsParameter(SGD):
    def step(self, closure=None):
        super().step(closure)
        for p in self.param_groups[0]["params"]:
            p.data = p.data.double()


class MisusesAnOperator(SGD):
    def step(self, closure=None):
        torch.zeros(2).add_(torch.zeros(3))


@pytest.mark.parametrize(
    ("check", "cls", "symptom"),
    [
        ("resume", Unpicklable, "cannot pickle"),
        ("resume", TakesNoState, "takes 1 positional argument"),
        ("resume", CopyLosesAParameter, "another number of parameters"),
        ("reference", WidensItsParameter, "assign a gradient"),
        ("impl_parity", MisusesAnOperator, "must match the size"),
    ],
)
def test_a_call_that_fails_on_the_subject_is_a_finding(run_check, check, cls, symptom):
    result = run_check(check, cls)
    assert result.verdict == "failed"
    assert any(symptom in finding.message for finding in result.findings)


class Float32Average:
    def __init__(self, model, decay=0.9):
        self.module, self.decay = copy.deepcopy(model).float(), decay

    @torch.no_grad()
    def update(self, model):
        for average, p in zip(self.module.parameters(), model.parameters(), strict=True):
            average.lerp_(p.float(), 1 - self.decay)
        for copied, buffer in zip(self.module.buffers(), model.buffers(), strict=True):
            copied.copy_(buffer)


def test_an_average_in_another_dtype_than_its_model_passes():
    results = check_optimizer(Float32Average, dtypes=["bfloat16", "float32"], devices=["cpu"])
    assert {result.verdict for result in results} - {"skipped"} == {"passed"}


class StepsInBackward(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1):
        super().__init__(params, {"lr": lr})

    def add_param_group(self, group):
        super().add_param_group(group)
        for p in (p for p in self.param_groups[-1]["params"] if p.requires_grad):
            p.register_post_accumulate_grad_hook(lambda _: self.step())

    @torch.no_grad()
    def step(self, closure=None):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                p.sub_(p.grad, alpha=group["lr"])
                p.grad = None


def test_a_grad_scaler_is_skipped_for_a_class_that_steps_in_backward(unlisted):
    result = unlisted("programs", StepsInBackward)
    assert not [finding for finding in result.findings if "scaled.py" in finding.message]
    assert any("GradScaler" in str(case.reason) for case in result.cases + result.skipped_cases)


class TakesAModel(SGD):
    def __init__(self, model, lr=0.1):
        super().__init__(model.parameters(), lr)


class NeedsAGraph(SGD):
    def __init__(self, params, lr=0.1):
        super().__init__(params, lr)

    def step(self, closure=None):
        if not all(p.grad.requires_grad for p in self.param_groups[0]["params"]):
            raise ValueError("call backward(create_graph=True)")
        super().step(closure)


class Placeholder(SGD):
    def __init__(self, params, lr=0.1):
        super().__init__([torch.zeros(1)], lr)


def test_copying_is_skipped_if_the_groups_do_not_hold_the_parameters(unlisted):
    reasons = [case.reason for case in unlisted("resume", Placeholder).skipped_cases]
    assert any("do not hold its parameters" in reason for reason in reasons)


@pytest.mark.parametrize(("cls", "check"), [(TakesAModel, "errors"), (NeedsAGraph, "sparse")])
def test_an_input_that_the_harness_cannot_make_is_no_finding(cls, check):
    results = check_optimizer(cls, checks=[check], devices=["cpu"])
    findings = [finding for result in results for finding in result.findings]
    assert not [f.message for f in findings if f.code == "raised"]


def test_an_option_can_be_set_on_a_group_that_lacks_it(entry_for):
    class WithoutDefaults(SGD):
        def add_param_group(self, group):
            super().add_param_group(group)
            del self.param_groups[-1]["lr"]

    scenario = short_runs.scenario(entry_for(WithoutDefaults).on(BUILD))
    assert not run(replace(scenario, events=(SetOptions({"lr": 0.1}), *scenario.events))).crash


def make_scalar_scheduler(factor):
    class Halving:
        def __init__(self, optimizer):
            self.optimizer = optimizer

        def step(self):
            for group in self.optimizer.param_groups:
                group["lr"] /= 2

        def get_last_lr(self):
            return factor * self.optimizer.param_groups[0]["lr"]

    return Halving


def test_a_get_last_lr_that_returns_a_float_is_compared_with_the_first_group(faults_of):
    assert faults_of("last_lr", make_scalar_scheduler(1)) == []
    (finding,) = faults_of("last_lr", make_scalar_scheduler(2))
    assert (finding.kind, finding.code) == ("wrong", "tells_the_truth")
