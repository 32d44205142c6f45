"""ExponentialMovingAverage keeps averages of the trainable parameters only, but copy_to pairs them
with all parameters, so those after a frozen one get another's average or none."""

import torch

REPORT = "https://github.com/fadel/pytorch_ema/commit/30a1306f2e5dc6aa91b4b64c2a3acd1bb3b0d7b6"
SILENT = True
INSTALL = ["torch-ema==0.2"]
FIXED = ["torch-ema==0.3"]
TARGET = "torch_ema:ExponentialMovingAverage"
KWARGS = {}
CAUSE = "a frozen weight: copy_to does not give"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from torch_ema import ExponentialMovingAverage

    params = [torch.nn.Parameter(torch.full((3,), value)) for value in (1.0, 2.0, 3.0)]
    params[0].requires_grad_(False)
    ema = ExponentialMovingAverage(params, decay=0.9)
    ema.update(params)
    ema.copy_to(params)
    # Nothing has moved, so each average is the parameter itself.
    torch.testing.assert_close([p[0].item() for p in params], [1.0, 2.0, 3.0])
