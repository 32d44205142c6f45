"""PlateauLRScheduler hands its optional metric to torch even when it is None, so step(epoch), the
call with which a run is resumed, raises."""

import torch

REPORT = "https://github.com/huggingface/pytorch-image-models/issues/871"
SILENT = False
INSTALL = [
    "torch==2.2.2",
    "timm==1.0.22",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
]
FIXED = [
    "torch==2.2.2",
    "timm==1.0.23",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
]
TARGET = "timm.scheduler:PlateauLRScheduler"
KWARGS = {}
CAUSE = "with no metric: TypeError"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from timm.scheduler import PlateauLRScheduler

    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
    scheduler = PlateauLRScheduler(optimizer)
    try:
        scheduler.step(5)
    except TypeError as error:
        if "NoneType" not in str(error):
            raise
        raise AssertionError(error) from error
