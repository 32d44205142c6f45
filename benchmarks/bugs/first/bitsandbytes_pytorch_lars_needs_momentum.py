"""PytorchLARS defines its update only when momentum is not zero, so a step with the default
momentum raises.
"""

import torch

REPORT = "https://github.com/bitsandbytes-foundation/bitsandbytes/issues/2079"
SILENT = False
INSTALL = ["bitsandbytes==0.51.0", "packaging==26.4"]
FIXED = None
TARGET = "bitsandbytes.optim:PytorchLARS"
KWARGS = {}
CAUSE = "UnboundLocalError.*'update'"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from bitsandbytes.optim import PytorchLARS

    p = torch.nn.Parameter(torch.ones(4))
    p.grad = torch.ones(4)
    optimizer = PytorchLARS([p])
    try:
        optimizer.step()
    except UnboundLocalError as error:
        raise AssertionError(error) from error
