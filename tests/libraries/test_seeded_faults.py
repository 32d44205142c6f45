"""A fault in what defines an optimizer is red under the entry drafted for the unchanged class."""

import functools
import importlib

import pytest
import torch

from optimcheck import check_optimizer
from optimcheck.cli import main
from optimcheck.engine.targets import resolve


def after_loading(change):
    def seed(cls, patch):
        def load_state_dict(self, state_dict):
            load(self, state_dict)
            change(self)

        load = cls.load_state_dict
        patch.setattr(cls, "load_state_dict", load_state_dict)

    return seed


def quantiser_raises(cls, patch):
    def scale_tensor(*_):
        raise RuntimeError("seeded")

    patch.setattr("torchao.optim.subclass_8bit.scale_tensor", scale_tensor)


def truncates(cls, patch):
    def truncated(x):
        return (x.view(torch.int32) & -(1 << 16)).view(torch.float32).bfloat16()

    patch.setattr(importlib.import_module("torchao.optim.adam"), "_fp32_to_bf16_sr", truncated)


@after_loading
def loses_quantised_state(optimizer):
    for state in optimizer.state.values():
        getattr(state["exp_avg"], "scale", torch.zeros(1)).zero_()


@after_loading
def loses_d(optimizer):
    for group in optimizer.param_groups:
        group["d"] = group["d0"]


def loses_its_refresh_counter(cls, patch):
    def update_pre_conditioner(self, grad, state, step, **options):
        update(self, grad, state, step - getattr(self, "loaded_at", 0), **options)

    update = cls.update_pre_conditioner
    patch.setattr(cls, "update_pre_conditioner", update_pre_conditioner)
    after_loading(lambda it: setattr(it, "loaded_at", it.param_groups[0].get("step", 0)))(
        cls, patch
    )


def leaves_its_momentum_behind(cls, patch):
    def update_pre_conditioner(self, grad, state, *args, **options):
        if state["Q"] is None:
            return update(self, grad, state, *args, **options)
        coordinates = self.project(state["exp_avg"], state)
        update(self, grad, state, *args, **options)
        state["exp_avg"] = self.project(coordinates, state, project_type="backward")

    update = cls.update_pre_conditioner
    patch.setattr(cls, "update_pre_conditioner", update_pre_conditioner)


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    @functools.cache
    def draft(target):
        file = tmp_path_factory.mktemp("drafts") / "entry.py"
        assert main(["init", target, "-o", str(file)]) == 0
        return resolve([str(file)])[0].entry

    return draft


def failing(entry, check):
    results = check_optimizer(entry, checks=[check], devices=["cpu"])
    findings = (finding for result in results for finding in result.findings)
    return {f.case for f in findings if f.kind != "convention" and not f.known}


@pytest.mark.parametrize(
    ("target", "seed", "check"),
    [
        ("torchao.optim:AdamW8bit", quantiser_raises, "low_precision"),
        ("torchao.optim:AdamW8bit", truncates, "low_precision"),
        ("torchao.optim:AdamW8bit", loses_quantised_state, "resume"),
        ("prodigyopt:Prodigy", loses_d, "resume"),
        ("pytorch_optimizer:SOAP", loses_its_refresh_counter, "resume"),
        ("pytorch_optimizer:SOAP", leaves_its_momentum_behind, "reference"),
    ],
)
def test_a_seeded_fault_fails_cases_that_passed(drafted, monkeypatch, target, seed, check):
    entry = drafted(target)
    before = failing(entry, check)
    # torchao's amsgrad does crash once its state is quantised.
    assert not before or target.startswith("torchao")
    seed(entry.optim_cls, monkeypatch)
    assert failing(entry, check) > before
