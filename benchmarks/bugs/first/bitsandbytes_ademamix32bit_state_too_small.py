"""AdEMAMix32bit allocates one first moment where its update needs two, and raises on the first
step.
"""

import torch

REPORT = "https://github.com/bitsandbytes-foundation/bitsandbytes/issues/2075"
SILENT = False
INSTALL = ["bitsandbytes==0.50.2", "packaging==26.4"]
FIXED = ["bitsandbytes==0.51.0", "packaging==26.4"]
TARGET = "bitsandbytes.optim:AdEMAMix32bit"
KWARGS = {}
CAUSE = "match the broadcast shape"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from bitsandbytes.optim import AdEMAMix32bit

    p = torch.nn.Parameter(torch.ones(8))
    p.grad = torch.ones(8)
    optimizer = AdEMAMix32bit([p])
    try:
        optimizer.step()
    except RuntimeError as error:
        if "broadcast shape" not in str(error):
            raise
        raise AssertionError(error) from error
