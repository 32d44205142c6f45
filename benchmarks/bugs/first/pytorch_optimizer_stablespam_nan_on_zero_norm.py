"""StableSPAM divides a gradient by its norm, so a gradient of all zeros turns the parameter into
NaN."""

import torch

REPORT = "https://github.com/kozistr/pytorch_optimizer/pull/431"
SILENT = True
INSTALL = ["pytorch-optimizer==3.8.0"]
FIXED = ["pytorch-optimizer==3.8.1"]
TARGET = "pytorch_optimizer:StableSPAM"
KWARGS = {}
CAUSE = "gradients zero.*not finite"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from pytorch_optimizer import StableSPAM

    p = torch.ones(3, requires_grad=True)
    optimizer = StableSPAM([p])
    for value in (1.0, 0.0):
        p.grad = torch.full_like(p, value)
        optimizer.step()
    assert p.isfinite().all(), p
