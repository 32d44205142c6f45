"""GaLore gives its moments the shape of the parameter, not of the projected gradient, so it crashes
in a group whose rank is below the parameter's."""

import torch

REPORT = "https://github.com/kozistr/pytorch_optimizer/pull/376"
SILENT = False
INSTALL = ["pytorch-optimizer==3.5.1"]
FIXED = ["pytorch-optimizer==3.6.0"]
TARGET = "pytorch_optimizer:GaLore"
KWARGS = {}
CAUSE = "group keys rank.*must match the size"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from pytorch_optimizer import GaLore

    generator = torch.Generator().manual_seed(0)
    p = torch.zeros(6, 4, requires_grad=True)
    p.grad = torch.randn(6, 4, generator=generator)
    options = {"rank": 2, "update_proj_gap": 10, "scale": 1.0, "projection_type": "std"}
    optimizer = GaLore([{"params": [p], **options}])
    try:
        optimizer.step()
    except RuntimeError as error:
        if "must match the size" not in str(error):
            raise
        raise AssertionError("the moments do not fit the projected gradient") from error
    assert (p * p.grad).sum() < 0, p
