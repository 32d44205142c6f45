"""Mars keeps the gradient tensor itself as the previous gradient. When gradients are cleared and
refilled in place, its variance reduction term is always zero.
"""

import torch

REPORT = "https://github.com/huggingface/pytorch-image-models/pull/2786"
SILENT = True
INSTALL = [
    "timm==1.0.29",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
]
FIXED = [
    "timm==1.0.30",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
]
TARGET = "timm.optim:Mars"
KWARGS = {}
CAUSE = "set_to_none=False"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from timm.optim import Mars

    def trained(set_to_none):
        generator = torch.Generator().manual_seed(0)
        p = torch.nn.Parameter(torch.ones(4, 4))
        optimizer = Mars([p], lr=0.1)
        for _ in range(5):
            optimizer.zero_grad(set_to_none=set_to_none)
            (p * torch.randn(4, 4, generator=generator)).mean().backward()
            optimizer.step()
        return p.detach()

    torch.testing.assert_close(trained(False), trained(True))
