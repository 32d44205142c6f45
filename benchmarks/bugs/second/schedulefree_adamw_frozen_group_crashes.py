"""AdamWScheduleFree raises in its foreach step when no parameter of a group has a gradient."""

import torch

REPORT = "https://github.com/facebookresearch/schedule_free/issues/18"
SILENT = False
INSTALL = ["schedulefree==1.2.2"]
FIXED = ["schedulefree==1.2.5"]
TARGET = "schedulefree:AdamWScheduleFree"
KWARGS = {}
CAUSE = "not enough values to unpack"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from schedulefree import AdamWScheduleFree

    used, frozen = (torch.nn.Parameter(torch.ones(3)) for _ in range(2))
    optimizer = AdamWScheduleFree([{"params": [used]}, {"params": [frozen]}])
    optimizer.train()
    used.grad = torch.ones(3)
    try:
        optimizer.step()
    except ValueError as error:
        if "not enough values" not in str(error):
            raise
        raise AssertionError(error) from error
