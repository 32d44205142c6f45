"""PytorchLARS uses an undefined name when it applies weight decay, so a step with decay raises."""

import torch

REPORT = "https://github.com/bitsandbytes-foundation/bitsandbytes/commit/4a05df34c29545ff8d6997531cb12665cc549bb4"
SILENT = False
INSTALL = ["bitsandbytes==0.35.4", "packaging==26.4"]
FIXED = ["bitsandbytes==0.51.0", "packaging==26.4"]
TARGET = "bitsandbytes.optim:PytorchLARS"
KWARGS = {}
CAUSE = "NameError: name 'param'"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from bitsandbytes.optim import PytorchLARS

    p = torch.nn.Parameter(torch.ones(4))
    p.grad = torch.ones(4)
    optimizer = PytorchLARS([p], momentum=0.9, weight_decay=0.1)
    try:
        optimizer.step()
    except NameError as error:
        if "'param'" not in str(error):
            raise
        raise AssertionError(error) from error
