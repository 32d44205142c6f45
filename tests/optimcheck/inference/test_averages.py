"""Averages with no entry, in the two forms that libraries give them."""

import copy

import pytest
import torch

from optimcheck import check_optimizer


class ModelEma:
    def __init__(self, model, decay=0.9999):
        self.module, self.decay = copy.deepcopy(model), decay

    def pairs(self, model):
        ours, theirs = ([*m.parameters(), *m.buffers()] for m in (self.module, model))
        return zip(ours, theirs, strict=True)

    @torch.no_grad()
    def update(self, model):
        for average, now in self.pairs(model):
            average.copy_(self.mean(average, now))

    def mean(self, average, now):
        return average.lerp(now, 1 - self.decay) if now.is_floating_point() else now


class ShadowEMA:
    """In float32 at least, with the usual warm-up."""

    def __init__(self, parameters, decay=0.9999, warmup=True):
        wide = (p.to(torch.promote_types(p.dtype, torch.float32)) for p in parameters)
        self.shadows = [p.detach().clone() for p in wide]
        self.decay, self.warmup, self.count = decay, warmup, 0

    def step(self, parameters):
        self.count += 1
        decay = min(self.decay, (1 + self.count) / (10 + self.count) if self.warmup else 1)
        for shadow, p in zip(self.shadows, parameters, strict=True):
            shadow.lerp_(p.detach().to(shadow.dtype), 1 - decay)

    def store(self, parameters):
        self.stored = [p.detach().clone() for p in parameters]

    def copy_to(self, parameters, values=None):
        for p, value in zip(parameters, values or self.shadows, strict=True):
            p.detach().copy_(value)

    def restore(self, parameters):
        self.copy_to(parameters, self.stored)

    def state_dict(self):
        return {"shadows": self.shadows, "count": self.count}

    def load_state_dict(self, state):
        vars(self).update(state)


class Swapped(ModelEma):
    def mean(self, average, now):
        return average.lerp(now, self.decay) if now.is_floating_point() else now


class ByStateDict(ModelEma):
    def pairs(self, model):
        return zip(self.module.state_dict().values(), model.state_dict().values(), strict=True)


class AveragesIntegers(ModelEma):
    def mean(self, average, now):
        return self.decay * average + (1 - self.decay) * now


class StoresAView(ShadowEMA):
    def store(self, parameters):
        self.stored = [p.detach() for p in parameters]


class SavesNoCount(ShadowEMA):
    def state_dict(self):
        return {"shadows": self.shadows}


@pytest.mark.parametrize("cls", [ModelEma, ShadowEMA])
def test_a_sound_one_is_green(cls):
    results = check_optimizer(cls, devices=["cpu"])
    assert {result.verdict for result in results} == {"passed", "skipped"}


@pytest.mark.parametrize(
    ("check", "cls", "words", "fact"),
    [
        ("reference", Swapped, "keeps another share of the average than its decay", None),
        ("reference", ByStateDict, "differs from its weights in float64", "tied weights"),
        ("buffers", AveragesIntegers, "which never changes", "constant integers"),
        ("swapping", StoresAView, "restore does not bring back", None),
        ("resume", SavesNoCount, "differs from never stopping", "a float buffer"),
    ],
)
def test_a_fault_is_caught(faults_of, check, cls, words, fact):
    faults = faults_of(check, cls)
    assert all(words in fault.message for fault in faults)
    assert fact in {fault.facts.get("the model has") for fault in faults}


def test_a_stall_in_half_precision_is_reported_as_a_habit(faults_of):
    assert faults_of("low_precision", ShadowEMA, habits=True) == []
    assert faults_of("low_precision", ModelEma) == []
    (fault,) = faults_of("low_precision", ModelEma, habits=True)
    assert fault.symptom == "the average stalls in half precision"
