"""CosineWarmupScheduler rejects a cosine phase of no length only when it gets there, so its last
step raises when the warm-up fills the run."""

import os

import torch

REPORT = "https://github.com/lightly-ai/lightly/pull/1842"
SILENT = False
INSTALL = ["lightly==1.5.20"]
FIXED = ["lightly==1.5.21"]
TARGET = "lightly.utils.scheduler:CosineWarmupScheduler"
KWARGS = {}
CAUSE = "edge warmup_epochs=14"

# Without this, importing lightly asks its makers' server for the newest version. It is set on
# loading so that the processes which measure.py starts inherit it.
os.environ["LIGHTLY_DID_VERSION_CHECK"] = "True"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from lightly.utils.scheduler import CosineWarmupScheduler

    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
    scheduler = CosineWarmupScheduler(optimizer, warmup_epochs=5, max_epochs=5)
    try:
        for _ in range(5):
            optimizer.step()
            scheduler.step()
    except ValueError as error:
        raise AssertionError(error) from error
