"""AdafactorBigVision averages its row statistics over the wrong axis when a factored matrix has
more rows than columns, so one of its two normalising factors is always 1.
"""

import torch

REPORT = "https://github.com/huggingface/pytorch-image-models/pull/2749"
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
TARGET = "timm.optim:AdafactorBigVision"
KWARGS = {}
CAUSE = "a transposed problem"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from timm.optim import AdafactorBigVision

    def stepped(grad):
        p = torch.nn.Parameter(torch.zeros(grad.shape))
        p.grad = grad.contiguous()
        AdafactorBigVision([p], lr=0.1, momentum=None).step()
        return p.detach()

    tall = torch.randn(48, 32, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(stepped(tall), stepped(tall.T).T)
