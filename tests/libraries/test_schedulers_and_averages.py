"""Published schedulers and averages, with no entry: each cause is a real fault."""

import json
import re
from pathlib import Path

import pytest

from optimcheck.cli import main

ALL_WARM_UP = "polynomial.*num_warmup_steps=14: ZeroDivisionError"
CAUSES = {
    "transformers.optimization:get_linear_schedule_with_warmup": [],
    "transformers.optimization:get_cosine_with_min_lr_schedule_with_warmup": [],
    "transformers.optimization:get_inverse_sqrt_schedule": [],
    "transformers.optimization:get_wsd_schedule": [],
    "transformers.optimization:get_polynomial_decay_schedule_with_warmup": [ALL_WARM_UP],
    "diffusers.optimization": [ALL_WARM_UP],
    "diffusers.training_utils:EMAModel": [],
    "timm.scheduler": ["MultiStepLRScheduler.*a multi-step schedule", "Plateau.*never stopping"],
    "timm.utils": ["tied weights: the average differs", "ModelEmaV2.*constant integers"],
    "ema_pytorch:EMA": [],
    "torch_ema": [],
    "pytorch_optimizer:CosineScheduler": [],
    "pytorch_optimizer:PolyScheduler": ["differs from a polynomial schedule"],
    "pytorch_optimizer:get_wsd_schedule": [],
    "pytorch_optimizer:CosineAnnealingWarmupRestarts": [],
}


@pytest.mark.parametrize("target", CAUSES)
def test_its_causes(target, tmp_path, monkeypatch):
    # A run imports from its folder. timm needs the stand-in, and diffusers trips over it.
    monkeypatch.chdir(Path(__file__).with_name("stand_ins") if "timm" in target else tmp_path)
    status = main([target, "--device", "cpu", "--json", str(tmp_path / "report.json")])
    causes = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))["causes"]
    assert status == bool(CAUSES[target])
    for cause, pattern in zip(causes, CAUSES[target], strict=True):
        assert re.search(pattern, cause["headline"])
