"""EMA looks for the buffers among the parameters and finds none, so the averaged model keeps the
running statistics that it was built with."""

import torch

REPORT = "https://github.com/lucidrains/ema-pytorch/issues/8"
SILENT = True
INSTALL = ["ema-pytorch==0.2.1"]
FIXED = ["ema-pytorch==0.2.2"]
TARGET = "ema_pytorch:EMA"
KWARGS = {}
CAUSE = None


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from ema_pytorch import EMA

    model = torch.nn.BatchNorm1d(3)
    ema = EMA(model, beta=0.5, update_after_step=0, update_every=1)
    model.running_mean.fill_(1.0)
    for _ in range(30):
        ema.update()
    torch.testing.assert_close(ema.ema_model.running_mean, model.running_mean)
