"""Given last_epoch, SequentialLR still starts its schedulers from their beginnings, so a resumed
run has other rates than one that was never stopped."""

import torch

REPORT = "https://github.com/pytorch/pytorch/issues/162591"
SILENT = True
INSTALL = []  # It shows on torch 2.13.0 itself.
FIXED = None
TARGET = "torch.optim.lr_scheduler:SequentialLR"
KWARGS = {}
CAUSE = "resumed by last_epoch: the lr differs"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from torch.optim.lr_scheduler import ConstantLR, ExponentialLR, SequentialLR

    def rates(start):
        optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
        phases = [ConstantLR(optimizer, factor=0.1, total_iters=20), ExponentialLR(optimizer, 0.9)]
        scheduler = SequentialLR(optimizer, phases, milestones=[3], last_epoch=start - 1)
        seen = []
        for _ in range(start, 10):
            seen.append(optimizer.param_groups[0]["lr"])
            optimizer.step()
            scheduler.step()
        return seen

    torch.testing.assert_close(rates(5), rates(0)[5:])
