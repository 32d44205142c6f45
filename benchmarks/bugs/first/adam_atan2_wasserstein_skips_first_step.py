"""With regen_reg_rate above 0, the Wasserstein AdamAtan2 applies its first update to a sorted copy
of the parameter, and the parameter itself does not move."""

import torch

REPORT = "https://github.com/lucidrains/adam-atan2-pytorch/commit/bc40ea1c0dd15ab3d610d0dd46cf61b54d4e3599"
SILENT = True
INSTALL = ["adam-atan2-pytorch==0.3.6", "einops==0.8.1"]
FIXED = ["adam-atan2-pytorch==0.3.7", "einops==0.8.1"]
TARGET = "adam_atan2_pytorch.adam_atan2_with_wasserstein_reg:AdamAtan2"
KWARGS = {}
CAUSE = "differs from regen_reg_rate=0"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from adam_atan2_pytorch.adam_atan2_with_wasserstein_reg import AdamAtan2

    start = torch.tensor([3.0, 1.0, 2.0])
    p = start.clone().requires_grad_()
    p.grad = torch.ones(3)
    AdamAtan2([p], lr=0.1, regen_reg_rate=0.01).step()
    assert (p < start - 0.05).all(), p
