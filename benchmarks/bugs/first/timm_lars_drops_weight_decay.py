"""Lars computes the weight decay term and throws it away, so decay changes the trust ratio but
never pulls a parameter toward zero.
"""

import torch

REPORT = "https://github.com/huggingface/pytorch-image-models/commit/cdcd0a92ca8a3dc120336a5dde1b7d6ecd5e9186"
SILENT = True
INSTALL = [
    "timm==0.5.4",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
]
FIXED = [
    "timm==0.6.5",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
]
TARGET = "timm.optim:Lars"
KWARGS = {}
CAUSE = r"grad \+ weight_decay \* param -> grad"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from timm.optim import Lars

    p = torch.nn.Parameter(torch.ones(2))
    p.grad = torch.tensor([1.0, 0.0])
    Lars([p], lr=1.0, weight_decay=0.5, trust_coeff=0.1).step()
    assert p[1] < 1, "the element with no gradient was not decayed"
