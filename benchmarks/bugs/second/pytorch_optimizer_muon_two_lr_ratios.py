"""With use_adjusted_lr=True, Muon scales the step of a tall matrix by both Moonlight's ratio and
the original one, which are alternatives."""

import torch

REPORT = "https://github.com/kozistr/pytorch_optimizer/issues/371"
SILENT = True
INSTALL = ["pytorch-optimizer==3.5.0"]
FIXED = ["pytorch-optimizer==3.5.1"]
TARGET = "pytorch_optimizer:Muon"
KWARGS = {}
CAUSE = "departs from Muon with use_adjusted_lr=True"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from pytorch_optimizer import Muon

    def step_length(rows, columns):
        p = torch.zeros(rows, columns, requires_grad=True)
        p.grad = torch.eye(rows, columns)
        Muon([p], lr=1.0, weight_decay=0.0, use_adjusted_lr=True).step()
        return p.detach().norm().item()

    # Both matrices have the same singular values, so only the ratio tells their steps apart. For
    # 64 by 4 against 4 by 4, each rule alone gives 4, and their product gives 16.
    ratio = step_length(64, 4) / step_length(4, 4)
    assert abs(ratio - 4) < 0.2, ratio
