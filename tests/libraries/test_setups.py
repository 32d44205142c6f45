"""`check_setup`, on what training libraries build."""

import re
import subprocess
import sys

import pytest
import torch

from optimcheck import check_setup

TRAINER = """
import torch, transformers, optimcheck

class Checks(transformers.TrainerCallback):
    def on_step_begin(self, *_, optimizer, lr_scheduler, **__):
        print(optimcheck.check_setup(optimizer, lr_scheduler))

config = transformers.GPT2Config(n_layer=1, n_embd=32, n_head=2, vocab_size=64)
options = dict(use_cpu=True, max_steps=2, warmup_steps=10, weight_decay=0.1, report_to=[])
for dtype in (torch.float32, torch.bfloat16):
    transformers.Trainer(
        transformers.GPT2LMHeadModel(config).to(dtype),
        transformers.TrainingArguments("out", **options),
        train_dataset=[dict.fromkeys(("input_ids", "labels"), torch.arange(8))] * 8,
        callbacks=[Checks()],
    ).train()
"""


def test_what_a_trainer_builds(tmp_path):
    # In a process of its own, since it trips over the stand-in for torchvision.
    output = subprocess.check_output([sys.executable, "-c", TRAINER], cwd=tmp_path, text=True)
    print(output)
    assert re.findall(r"^(.*): AdamW, fused", output, re.M) == ["ok", "ok", "NOT OK", "NOT OK"]


@pytest.mark.parametrize("name", ["sgd", "adamw", "lamb", "lion", "adan", "lookahead_adamw"])
def test_what_timm_builds(name):
    from timm.optim import create_optimizer_v2
    from timm.scheduler import create_scheduler_v2
    from timm.utils import ModelEmaV3

    layers = torch.nn.Conv2d(3, 32, 3), torch.nn.BatchNorm2d(32), torch.nn.Linear(32, 10)
    model = torch.nn.Sequential(*layers).to(memory_format=torch.channels_last)
    optimizer = create_optimizer_v2(model, name, lr=1e-3, weight_decay=0.05)
    scheduler, _ = create_scheduler_v2(optimizer, warmup_epochs=5)
    answer = check_setup(optimizer, scheduler, ModelEmaV3(model))
    print(answer)
    assert answer.ok
    stalled = check_setup(optimizer, average=ModelEmaV3(model.bfloat16()))
    assert any("The average is kept in bfloat16" in problem.what for problem in stalled.problems)
