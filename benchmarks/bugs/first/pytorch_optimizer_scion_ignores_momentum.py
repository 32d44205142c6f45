"""SCION keeps a momentum buffer but takes its direction from the raw gradient, so momentum has no
effect."""

import torch

REPORT = "https://github.com/kozistr/pytorch_optimizer/pull/385"
SILENT = True
INSTALL = ["pytorch-optimizer==3.6.0"]
FIXED = ["pytorch-optimizer==3.6.1"]
TARGET = "pytorch_optimizer:SCION"
KWARGS = {}
CAUSE = "momentum has no effect"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from pytorch_optimizer import SCION

    def trained(momentum):
        p = torch.zeros(3, requires_grad=True)
        optimizer = SCION([p], lr=0.1, momentum=momentum)
        for grad in ([1.0, 2.0, 3.0], [-2.0, 1.0, 0.5]):
            p.grad = torch.tensor(grad)
            optimizer.step()
        return p

    assert not torch.allclose(trained(0.1), trained(1.0)), "momentum changes nothing"
