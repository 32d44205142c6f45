"""Each check of averages catches a faulty heir of torch's, and passes a sound one."""

import pytest
import torch
from torch.optim import swa_utils
from torch.optim.swa_utils import AveragedModel

from optimcheck import AVERAGES, check_optimizer
from optimcheck.checks.shared.registry import all_checks


class Sound(AveragedModel):
    pass


class CountsTwice(AveragedModel):
    def update_parameters(self, model):
        super().update_parameters(model)
        self.n_averaged += 1


class DropsTheImaginaryPart(AveragedModel):
    def update_parameters(self, model):
        super().update_parameters(model)
        for p in self.parameters():
            p.detach().copy_(p.real.clone())


class LeavesBuffers(AveragedModel):
    def update_parameters(self, model):
        before = [buffer.clone() for buffer in self.module.buffers()]
        super().update_parameters(model)
        for buffer, old in zip(self.module.buffers(), before, strict=True):
            buffer.copy_(old)


class SharesBuffers(AveragedModel):
    def update_parameters(self, model):
        super().update_parameters(model)
        self.module._buffers.update(model._buffers)


class FreezesTheModel(AveragedModel):
    def update_parameters(self, model):
        super().update_parameters(model.eval())


class ForgetsItsCount(AveragedModel):
    def load_state_dict(self, state):
        super().load_state_dict(state)
        self.n_averaged.zero_()


class TakesBothRules(AveragedModel):
    def __init__(self, model, device=None, avg_fn=None, multi_avg_fn=None, use_buffers=False):
        super().__init__(model, device, None if multi_avg_fn else avg_fn, multi_avg_fn, use_buffers)


FAULTY = [
    ("reference", CountsTwice, "the average differs from the reference"),
    ("reference", DropsTheImaginaryPart, "the average differs from the reference"),
    ("buffers", LeavesBuffers, "differs from the model's buffer, averaged or copied"),
    ("side_effects", SharesBuffers, "shares memory with the model"),
    ("side_effects", FreezesTheModel, "left the model frozen, or in eval mode"),
    ("resume", ForgetsItsCount, "the average differs from never stopping"),
    ("errors", TakesBothRules, "accepted what its entry says it refuses"),
]


@pytest.mark.parametrize(("check", "cls", "words"), FAULTY)
def test_a_fault_is_caught(faults_of, check, cls, words):
    assert any(words in fault.message for fault in faults_of(check, cls))


@pytest.mark.parametrize("check", sorted(set(all_checks("average")) - {"batch_norm", "swapping"}))
def test_a_sound_heir_passes(faults_of, check):
    assert faults_of(check, Sound) == []


def test_an_ema_with_its_weights_swapped(faults_of, monkeypatch):
    right = swa_utils.get_ema_multi_avg_fn
    monkeypatch.setattr(swa_utils, "get_ema_multi_avg_fn", lambda decay=0.999: right(1 - decay))
    faults = faults_of("reference", *AVERAGES)
    assert faults
    assert all("get_ema_multi_avg_fn" in fault.kwargs["multi_avg_fn"] for fault in faults)


def test_update_bn_that_keeps_the_layers_momentum(faults_of, monkeypatch):
    assert faults_of("batch_norm", *AVERAGES) == []

    def update_bn(loader, model, device=None):
        model.train()
        for batch in loader:
            model(batch if torch.is_tensor(batch) else batch[0])

    monkeypatch.setattr(swa_utils, "update_bn", update_bn)
    symptoms = {fault.symptom for fault in faults_of("batch_norm", *AVERAGES)}
    assert "the average differs from the statistics of its batches" in symptoms
    assert "read the data for a model with no BatchNorm" in symptoms


def test_torchs_stall_in_bfloat16_is_reported():
    (result,) = check_optimizer(AveragedModel, checks=["low_precision"], devices=["cpu"])
    assert {finding.known for finding in result.findings} == {"ema-half-precision"}
