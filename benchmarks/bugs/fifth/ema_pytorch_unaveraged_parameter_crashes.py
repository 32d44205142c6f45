"""EMA misspells two variables where it copies a parameter that is exempt from averaging, so the
update raises once any parameter is named as exempt."""

import torch

REPORT = "https://github.com/lucidrains/ema-pytorch/pull/3"
SILENT = False
INSTALL = ["ema-pytorch==0.0.5"]
FIXED = ["ema-pytorch==0.0.6"]
TARGET = "ema_pytorch:EMA"
KWARGS = {}
CAUSE = None


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from ema_pytorch import EMA

    model = torch.nn.Linear(3, 2)
    ema = EMA(model, update_after_step=0, update_every=1, param_or_buffer_names_no_ema={"bias"})
    try:
        for _ in range(5):
            ema.update()
    except NameError as error:
        raise AssertionError(error) from error
