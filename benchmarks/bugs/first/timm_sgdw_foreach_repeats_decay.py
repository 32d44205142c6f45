"""With foreach, SGDW decays every parameter of a group once for each dtype in that group."""

import torch

REPORT = "https://github.com/huggingface/pytorch-image-models/pull/2750"
SILENT = True
INSTALL = [
    "timm==1.0.28",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
]
FIXED = [
    "timm==1.0.29",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
]
TARGET = "timm.optim:SGDW"
KWARGS = {}
CAUSE = "foreach, beside other dtypes"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from timm.optim import SGDW

    params = [torch.nn.Parameter(torch.ones(3, dtype=d)) for d in (torch.float32, torch.float64)]
    for p in params:
        p.grad = torch.zeros_like(p)
    SGDW(params, lr=0.5, weight_decay=0.5, foreach=True).step()
    for p in params:
        torch.testing.assert_close(p.detach(), torch.full_like(p, 0.75))
