"""Each check of schedulers catches a faulty heir of torch's, and passes a sound one."""

import math
import warnings
from dataclasses import replace

import pytest
import torch
from torch.optim import lr_scheduler

from optimcheck import SchedulerInfo, check_optimizer
from optimcheck.checks.shared.registry import all_checks

pytestmark = pytest.mark.since("2.10")


class Sound(lr_scheduler.CosineAnnealingLR):
    pass


class StepLate(lr_scheduler.StepLR):
    def get_lr(self):
        due = self.last_epoch > 1 and (self.last_epoch - 1) % self.step_size == 0
        return [group["lr"] * self.gamma**due for group in self.optimizer.param_groups]


class JumpsShort(lr_scheduler.ExponentialLR):
    def _get_closed_form_lr(self):
        return [lr * self.gamma ** (self.last_epoch - 1) for lr in self.base_lrs]


class StillMomentum(lr_scheduler.CyclicLR):
    def get_lr(self):
        rates = super().get_lr()
        for group in self.optimizer.param_groups:
            group["momentum"] = group.get("max_momentum", 0.9)
        return rates


class LoadsNothing(lr_scheduler.CosineAnnealingLR):
    def load_state_dict(self, state_dict):
        pass


class ForgetsItsBest(lr_scheduler.ReduceLROnPlateau):
    def state_dict(self):
        return {key: value for key, value in super().state_dict().items() if key != "best"}


class SavesAFunction(lr_scheduler.ExponentialLR):
    def state_dict(self):
        return super().state_dict() | {"curve": math.exp}


class FirstGroupForAll(lr_scheduler.ExponentialLR):
    def get_lr(self):
        return super().get_lr()[:1] * len(self.optimizer.param_groups)


class SkipsAddedGroups(lr_scheduler.ExponentialLR):
    def get_lr(self):
        own = super().get_lr()[: len(self.base_lrs)]
        return own + [group["lr"] for group in self.optimizer.param_groups[len(own) :]]


class ScalesItsBase(lr_scheduler.LambdaLR):
    def get_lr(self):
        rates = list(self.base_lrs)
        for index, factor in enumerate(self.lr_lambdas[: len(rates)]):
            rates[index] *= factor(self.last_epoch)  # in place, if it is a tensor
        return rates


class ReplacesTheTensor(lr_scheduler.ExponentialLR):
    def get_lr(self):
        for group in self.optimizer.param_groups:
            group["lr"] = group["lr"] * 1
        return super().get_lr()


class TellsItsBase(lr_scheduler.ExponentialLR):
    def get_last_lr(self):
        return self.base_lrs


class IgnoresOthers(lr_scheduler.ExponentialLR):
    def get_lr(self):
        return self._get_closed_form_lr()


class DividesByTheLr(lr_scheduler.ExponentialLR):
    def get_lr(self):
        return [lr * lr / lr for lr in super().get_lr()]


class GoesOnForEver(lr_scheduler.OneCycleLR):
    def get_lr(self):
        self.last_epoch = min(self.last_epoch, self.total_steps)
        return super().get_lr()


class TakesAnyFactor(lr_scheduler.ConstantLR):
    def __init__(self, optimizer, factor=1 / 3, total_iters=5, last_epoch=-1):
        super().__init__(optimizer, min(factor, 1), total_iters, last_epoch)


class AlwaysWarns(lr_scheduler.ExponentialLR):
    def get_lr(self):
        warnings.warn("is that wise?", stacklevel=1)
        return super().get_lr()


class NeverWarns(lr_scheduler.ExponentialLR):
    def get_lr(self):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return super().get_lr()


class KeepsACycle(lr_scheduler.ExponentialLR):
    def get_lr(self):
        self.optimizer.scheduler = self
        return super().get_lr()


class DropsTheClosure(lr_scheduler.ExponentialLR):
    def get_lr(self):
        self.optimizer.step = lambda closure=None: None
        return super().get_lr()


FAULTY = [
    ("side_effects", KeepsACycle, "keeps the optimizer alive", "freed"),
    ("side_effects", DropsTheClosure, "no longer returns the closure's loss", "step"),
    ("reference", StepLate, "the lr differs from the reference", "config"),
    ("reference", JumpsShort, "the lr differs from the reference", "jumps"),
    ("reference", StillMomentum, "the momentum differs from the reference", "config"),
    ("resume", LoadsNothing, "the lr differs from never stopping", "state_dict"),
    ("resume", ForgetsItsBest, "the lr differs from never stopping", "state_dict"),
    ("resume", SavesAFunction, "Weights only load failed", "file"),
    ("groups", FirstGroupForAll, "the lr differs from each group alone", "config"),
    ("groups", SkipsAddedGroups, "differs from both groups from the start", "added"),
    ("tensor_lr", ScalesItsBase, "differs from an lr that is a number", "config"),
    ("tensor_lr", ReplacesTheTensor, "replaced a tensor lr", "same-tensor"),
    ("last_lr", TellsItsBase, "get_last_lr is not the lr", "config"),
    ("composition", IgnoresOthers, "differs from its rates alone", "in-a-chain"),
    ("extremes", DividesByTheLr, "ZeroDivisionError", "lr-zero"),
    ("extremes", GoesOnForEver, "made a step after its last", "end"),
    ("errors", TakesAnyFactor, "accepted what its entry says it refuses", "factor"),
    ("call_order", AlwaysWarns, "warns of calls that are in order", "right"),
    ("call_order", NeverWarns, "does not warn once of calling get_lr", "calling"),
]


@pytest.mark.parametrize(("check", "cls", "words", "label"), FAULTY)
def test_a_fault_is_caught(faults_of, check, cls, words, label):
    assert any(words in f.message and f.label.startswith(label) for f in faults_of(check, cls))


@pytest.mark.parametrize("check", all_checks("scheduler"))
def test_a_sound_heir_passes(faults_of, check):
    assert faults_of(check, Sound, habits=True) == []


def test_every_check_has_a_fault_here():
    assert {check for check, *_ in FAULTY} == set(all_checks("scheduler"))


def test_a_resume_that_is_wrong_at_one_step_alone_names_that_step(faults_of):
    class Faulty(lr_scheduler.CosineAnnealingLR):
        def load_state_dict(self, state_dict):
            super().load_state_dict(state_dict)
            self.last_epoch += self.last_epoch == 7

    messages = {fault.message for fault in faults_of("resume", Faulty)}
    assert messages == {"the lr differs from never stopping (lr, resumed after 7 steps)"}


def test_the_order_that_torch_documents_is_a_limit_and_no_defect():
    (result,) = check_optimizer(lr_scheduler.LinearLR, checks=["resume"], devices=["cpu"])
    assert result.findings == []
    assert {case.label.rpartition("-")[0] for case in result.skipped_cases} == {"optimizer-first"}
    assert "torch documents" in result.advice[0]


def test_a_known_defect_waives_no_other_way_to_resume(faults_of):
    class Faulty(lr_scheduler.StepLR):
        """It is also wrong between boundaries, where torch's is right."""

        def __init__(self, optimizer, step_size, gamma=0.1, last_epoch=-1):
            super().__init__(optimizer, step_size, gamma, last_epoch)
            if last_epoch >= 0:
                optimizer.param_groups[0]["lr"] = self.base_lrs[0]

    assert {fault.facts["resumed by"] for fault in faults_of("resume", Faulty)} == {"last_epoch"}


def test_an_entry_of_ones_own(faults_of):
    class Halving(lr_scheduler.LRScheduler):
        def __init__(self, optimizer, every):
            self.every = every
            super().__init__(optimizer)

        def get_lr(self):
            return [torch.tensor(lr / 2 ** (self.last_epoch // self.every)) for lr in self.base_lrs]

    entry = SchedulerInfo(
        Halving, kwargs={"every": 2}, reference=lambda t, lr, every: lr / 2 ** (t // every)
    )
    # Its rates pass through float32.
    assert "differs from the reference" in faults_of("reference", entry)[0].message
    Halving.get_lr = lambda self: [lr / 2 ** (self.last_epoch // 2) for lr in self.base_lrs]
    assert faults_of("reference", replace(entry)) == []
