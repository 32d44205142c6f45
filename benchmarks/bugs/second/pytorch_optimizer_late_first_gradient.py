"""AdaBelief, like most classes of its package, makes state only on a group's first step. It crashes
when a parameter gets its first gradient later."""

import torch

REPORT = "https://github.com/kozistr/pytorch_optimizer/pull/463"
SILENT = False
INSTALL = ["pytorch-optimizer==3.8.2"]
FIXED = ["pytorch-optimizer==3.9.0"]
TARGET = "pytorch_optimizer:AdaBelief"
KWARGS = {}
CAUSE = "KeyError: 'exp_avg'"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from pytorch_optimizer import AdaBelief

    early, late = (torch.ones(3, requires_grad=True) for _ in range(2))
    optimizer = AdaBelief([early, late])
    early.grad = torch.ones(3)
    optimizer.step()
    late.grad = torch.ones(3)
    try:
        optimizer.step()
    except KeyError as error:
        raise AssertionError("the late parameter has no state") from error
    assert (late < 1).all(), late
