"""The cases of `errors` that apply only to a class with an entry."""

import math
from dataclasses import replace

import pytest
import torch
from torch.optim import SGD, Adam
from torch.optim.lr_scheduler import ConstantLR, LinearLR, LRScheduler, StepLR

from optim_db import BadInput
from optimcheck import AVERAGES, SCHEDULERS, check_optimizer, extended
from optimcheck.core.settings import Settings
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import targets_of


class AcceptsNanBeta2(Adam):
    def __init__(self, params, *args, **options):
        beta1, beta2 = options.get("betas", (0.9, 0.999))
        if isinstance(beta2, float) and math.isnan(beta2):
            options["betas"] = (beta1, 0.5)
        super().__init__(params, *args, **options)


class ClampsDampening(SGD):
    def __init__(self, params, *args, **options):
        if not options.get("dampening", 0) >= 0:
            options["dampening"] = 0
        super().__init__(params, *args, **options)


class ListsItsParameters(SGD):
    def __init__(self, params, *args, **options):
        super().__init__(list(params) if isinstance(params, set) else params, *args, **options)


class RejectsASet(SGD):
    def __init__(self, params, *args, **options):
        if isinstance(params, set):
            raise TypeError("params must be ordered")
        super().__init__(params, *args, **options)


def test_each_element_of_a_tuple_is_set_to_nan(passes, catches):
    labels = {case.label for case in passes("errors", Adam).cases}
    assert {"nan-lr", "nan-betas-0", "nan-betas-1", "nan-eps"} <= labels
    catches("errors", AcceptsNanBeta2, "the constructor accepted NaN", only="nan-betas-1")


@pytest.mark.since("2.16")
def test_a_negative_or_nan_dampening_must_be_rejected(catches):
    result = catches("errors", ClampsDampening, "accepted", only="declared|nan-dampening")
    assert {finding.code for finding in result.findings} == {"accepted", "accepted_nan"}


@pytest.mark.since("2.15")
def test_a_set_must_cause_a_warning_or_an_error(passes, catches):
    passes("errors", SGD)
    passes("errors", RejectsASet)
    catches("errors", ListsItsParameters, "without a FutureWarning", only="parameter-set")


@pytest.mark.parametrize("cls", [AcceptsNanBeta2, ClampsDampening, ListsItsParameters])
def test_a_subclass_with_no_entry_passes(unlisted, cls):
    result = unlisted("errors", cls)
    assert "declared-0" in {case.label for case in result.cases}  # it has the entry of its base
    assert result.verdict == "passed"


def test_an_unknown_feature_is_rejected():
    with pytest.raises(BadInput, match="did you mean state_swap"):
        extended("SGD", features=["state_swapp"])


def test_an_unknown_option_in_rejects_nan_is_a_warning():
    """An entry that replaces `defaults` keeps the `rejects_nan` of its base, and stays valid."""
    entry = extended("Adam", rejects_nan=["epsilon"])
    (warning,) = plan(targets_of([entry]), Settings(checks="errors", devices="cpu")).warnings
    assert "`rejects_nan` of Adam lists epsilon" in warning


class UncheckedStepLR(StepLR):
    def __init__(self, optimizer, step_size, gamma=0.1, last_epoch=-1):
        self.step_size, self.gamma = step_size, gamma
        LRScheduler.__init__(self, optimizer, last_epoch)


class NanConstantLR(ConstantLR):
    def __init__(self, optimizer, factor=1 / 3, total_iters=5, last_epoch=-1):
        super().__init__(optimizer, 0.5 if math.isnan(factor) else factor, total_iters, last_epoch)


class NanLinearLR(LinearLR):
    def __init__(self, optimizer, start_factor=1 / 3, end_factor=1.0, total_iters=5, last_epoch=-1):
        factors = (0.5 if math.isnan(factor) else factor for factor in (start_factor, end_factor))
        super().__init__(optimizer, *factors, total_iters, last_epoch)


@pytest.mark.since("2.16")
@pytest.mark.parametrize(
    ("cls", "finding_count"), [(UncheckedStepLR, 3), (NanConstantLR, 1), (NanLinearLR, 2)]
)
def test_a_scheduler_must_reject_invalid_options_only_with_an_entry(faults_of, cls, finding_count):
    (entry,) = (entry for entry in SCHEDULERS if entry.optim_cls is cls.__base__)
    assert faults_of("errors", entry) == []
    findings = faults_of("errors", replace(entry, target=cls))
    assert [finding.code for finding in findings] == ["accepted"] * finding_count
    results = check_optimizer(cls, checks=["errors"], devices=["cpu"])
    assert [finding for result in results for finding in result.findings] == []


@pytest.mark.since("2.16")
@pytest.mark.parametrize("name", ["get_ema_avg_fn", "get_ema_multi_avg_fn"])
def test_an_average_must_reject_a_nan_decay(faults_of, monkeypatch, name):
    assert faults_of("errors", AVERAGES[0]) == []
    original = getattr(torch.optim.swa_utils, name)
    monkeypatch.setattr(
        torch.optim.swa_utils, name, lambda x: original(0.5 if math.isnan(x) else x)
    )
    assert [finding.code for finding in faults_of("errors", AVERAGES[0])] == ["accepted"]
