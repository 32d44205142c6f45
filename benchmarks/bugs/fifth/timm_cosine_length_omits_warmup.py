"""With warmup_prefix, CosineLRScheduler leaves the warm-up out of the length that it reports, so a
run of that length ends before the rate has come down to lr_min."""

import torch

REPORT = "https://github.com/huggingface/pytorch-image-models/pull/2312"
SILENT = True
INSTALL = [
    "timm==1.0.11",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
]
FIXED = [
    "timm==1.0.12",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
]
TARGET = "timm.scheduler:CosineLRScheduler"
KWARGS = {}
CAUSE = None


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from timm.scheduler import CosineLRScheduler

    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
    scheduler = CosineLRScheduler(
        optimizer, t_initial=20, lr_min=0.001, warmup_t=5, warmup_prefix=True
    )
    for epoch in range(scheduler.get_cycle_length()):
        optimizer.step()
        scheduler.step(epoch + 1)
    torch.testing.assert_close(optimizer.param_groups[0]["lr"], 0.001)
