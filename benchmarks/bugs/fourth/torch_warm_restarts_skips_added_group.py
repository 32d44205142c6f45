"""CosineAnnealingWarmRestarts passes over a group that was added after it was built, so that group
keeps its first rate for good. In torch 2.13.0 the step raises instead."""

import torch

REPORT = "https://github.com/pytorch/pytorch/issues/79888"
SILENT = True
INSTALL = ["torch==2.2.2"]
FIXED = None
TARGET = "torch.optim.lr_scheduler:CosineAnnealingWarmRestarts"
KWARGS = {}
CAUSE = "add_param_group.*the lr differs"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimizer, T_0=10)
    optimizer.add_param_group({"params": [torch.nn.Parameter(torch.ones(3))]})
    for _ in range(5):
        optimizer.step()
        scheduler.step()
    first, added = (group["lr"] for group in optimizer.param_groups)
    torch.testing.assert_close(added, first)
