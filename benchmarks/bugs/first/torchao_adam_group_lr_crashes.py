"""Adam8bit and its relatives turn only the constructor's lr into a tensor, so a group that has its
own float lr makes the step raise.
"""

import torch

REPORT = "https://github.com/pytorch/ao/pull/2606"
SILENT = False
INSTALL = ["torchao==0.11.0"]
FIXED = ["torchao==0.13.0"]
TARGET = "torchao.optim:Adam8bit"
KWARGS = {}
CAUSE = "lr was changed"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from torchao.optim import Adam8bit

    p = torch.nn.Parameter(torch.ones(4))
    p.grad = torch.ones(4)
    optimizer = Adam8bit([{"params": [p], "lr": 0.01}])
    try:
        optimizer.step()
    except RuntimeError as error:
        if "lr was changed" not in str(error):
            raise
        raise AssertionError(error) from error
