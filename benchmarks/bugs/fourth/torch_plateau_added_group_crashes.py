"""ReduceLROnPlateau lists a least rate for each group only when it is built, so its first reduction
after add_param_group raises."""

import torch

REPORT = "https://github.com/pytorch/pytorch/issues/104361"
SILENT = False
INSTALL = ["torch==2.2.2"]
FIXED = ["torch==2.13.0"]
TARGET = "torch.optim.lr_scheduler:ReduceLROnPlateau"
KWARGS = {}
CAUSE = "add_param_group.*IndexError"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0)
    optimizer.add_param_group({"params": [torch.nn.Parameter(torch.ones(3))]})
    try:
        for _ in range(2):
            optimizer.step()
            scheduler.step(1.0)
    except IndexError as error:
        raise AssertionError(error) from error
