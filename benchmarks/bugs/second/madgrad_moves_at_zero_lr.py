"""MADGRAD adds eps to the learning rate even when that is 0, so parameters that a schedule has
frozen keep moving."""

import torch

REPORT = "https://github.com/facebookresearch/madgrad/pull/17"
SILENT = True
INSTALL = ["madgrad==1.2"]
FIXED = ["madgrad==1.3"]
TARGET = "madgrad:MADGRAD"
KWARGS = {}
CAUSE = "lr (at first|set to)=0: .* differs from MADGRAD"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from madgrad import MADGRAD

    p = torch.zeros(3, requires_grad=True)
    optimizer = MADGRAD([p])
    optimizer.param_groups[0]["lr"] = 0.0
    for _ in range(10):
        p.grad = torch.ones(3)
        optimizer.step()
    assert (p == 0).all(), p
