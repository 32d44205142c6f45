"""With decoupled_wd=True, the foreach AdamAtan2 divides the weight decay by the initial lr once for
each parameter, so a group of several decays far too fast."""

import torch

REPORT = "https://github.com/lucidrains/adam-atan2-pytorch/commit/bc40ea1c0dd15ab3d610d0dd46cf61b54d4e3599"
SILENT = True
INSTALL = ["adam-atan2-pytorch==0.3.6", "einops==0.8.1"]
FIXED = ["adam-atan2-pytorch==0.3.7", "einops==0.8.1"]
TARGET = "adam_atan2_pytorch.foreach:AdamAtan2"
KWARGS = {}
CAUSE = "decoupled_wd=True.*differs from the parameter alone"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from adam_atan2_pytorch.foreach import AdamAtan2

    params = [torch.ones(3, requires_grad=True) for _ in range(2)]
    for p in params:
        p.grad = torch.zeros(3)
    AdamAtan2(params, lr=0.1, weight_decay=0.01, decoupled_wd=True).step()
    for p in params:
        assert torch.allclose(p, torch.full_like(p, 0.99)), p
