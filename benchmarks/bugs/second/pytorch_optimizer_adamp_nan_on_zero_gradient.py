"""AdamP adds eps after it inverts the root of the second moment, so an element whose gradient has
always been 0 becomes NaN."""

import torch

REPORT = "https://github.com/kozistr/pytorch_optimizer/issues/480"
SILENT = True
INSTALL = ["pytorch-optimizer==3.9.0"]
FIXED = ["pytorch-optimizer==3.10.0"]
TARGET = "pytorch_optimizer:AdamP"
KWARGS = {}
CAUSE = "gradients zero.*not finite"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from pytorch_optimizer import AdamP

    p = torch.ones(3, requires_grad=True)
    p.grad = torch.tensor([1.0, 0.0, -1.0])
    AdamP([p]).step()
    assert p.isfinite().all(), p
