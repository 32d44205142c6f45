"""CosineAnnealingWarmupLR tests its inner scheduler against a base class that torch's schedulers
have not had since torch 2.0, so state_dict raises."""

import torch

REPORT = "https://github.com/hpcaitech/ColossalAI/issues/4829"
SILENT = False
INSTALL = ["colossalai==0.3.3", "psutil==6.1.1", "tqdm==4.67.1", "einops==0.8.1"]
FIXED = ["colossalai==0.3.4", "psutil==6.1.1", "tqdm==4.67.1", "einops==0.8.1"]
TARGET = "colossalai.nn.lr_scheduler:CosineAnnealingWarmupLR"
KWARGS = {}
CAUSE = "resumed by.*NotImplementedError"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from colossalai.nn.lr_scheduler import CosineAnnealingWarmupLR

    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
    scheduler = CosineAnnealingWarmupLR(optimizer, total_steps=20, warmup_steps=5)
    try:
        scheduler.state_dict()
    except NotImplementedError as error:
        raise AssertionError("state_dict raises NotImplementedError") from error
