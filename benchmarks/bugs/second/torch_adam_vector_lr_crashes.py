"""Adam accepts any tensor of one element as its lr, but the step raises unless that tensor has no
dimensions.
"""

import torch

REPORT = "https://github.com/pytorch/pytorch/issues/145461"
SILENT = False
INSTALL = ["torch==2.5.1"]
FIXED = ["torch==2.13.0"]
TARGET = "torch.optim:Adam"
KWARGS = {}


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    p = torch.nn.Parameter(torch.ones(3))
    p.grad = torch.ones(3)
    optimizer = torch.optim.Adam([p], lr=torch.tensor([0.1]))
    try:
        optimizer.step()
    except TypeError as error:
        if "must be Number" not in str(error):
            raise
        raise AssertionError(error) from error
