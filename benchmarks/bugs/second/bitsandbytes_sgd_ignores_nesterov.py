"""SGD accepts nesterov=True and takes plain momentum steps."""

import torch

REPORT = "https://github.com/bitsandbytes-foundation/bitsandbytes/pull/2085"
SILENT = True
INSTALL = ["bitsandbytes==0.51.0", "packaging==26.4"]
FIXED = None
TARGET = "bitsandbytes.optim:SGD"
KWARGS = {"lr": 0.001, "momentum": 0.9}
CAUSE = "nesterov has no effect"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from bitsandbytes.optim import SGD

    p = torch.nn.Parameter(torch.zeros(4))
    try:
        optimizer = SGD([p], lr=0.1, momentum=0.9, nesterov=True)
    except (ValueError, NotImplementedError):
        return  # Refusing the option is sound too.
    p.grad = torch.ones(4)
    optimizer.step()
    torch.testing.assert_close(p.detach(), torch.full((4,), -0.19))
