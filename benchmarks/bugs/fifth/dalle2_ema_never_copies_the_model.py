"""EMA calls state_dict where it means to load one, so it copies nothing before the averaging
begins and the average starts from the weights that it was built with."""

import torch

REPORT = "https://github.com/lucidrains/DALLE2-pytorch/issues/131"
SILENT = True
INSTALL = [
    "dalle2-pytorch==0.6.11",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
    "tqdm==4.67.1",
    "regex==2024.11.6",
    "einops==0.8.1",
    "einops-exts==0.0.4",
    "kornia==0.6.12",
    "resize-right==0.0.2",
    "rotary-embedding-torch==0.1.5",
    "x-clip==0.7.1",
    "coca-pytorch==0.0.6",
    "vector-quantize-pytorch==0.7.3",
    "ftfy==6.1.1",
    "wcwidth==0.2.13",
]
FIXED = [
    "dalle2-pytorch==0.6.12",
    "torchvision==0.15.2",
    "pillow==13.0.0",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
    "tqdm==4.67.1",
    "regex==2024.11.6",
    "einops==0.8.1",
    "einops-exts==0.0.4",
    "kornia==0.6.12",
    "resize-right==0.0.2",
    "rotary-embedding-torch==0.1.5",
    "x-clip==0.7.1",
    "coca-pytorch==0.0.6",
    "vector-quantize-pytorch==0.7.3",
    "ftfy==6.1.1",
    "wcwidth==0.2.13",
]
TARGET = "dalle2_pytorch.trainer:EMA"
KWARGS = {}
CAUSE = None


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from dalle2_pytorch.trainer import EMA

    model = torch.nn.Linear(3, 2)
    ema = EMA(model, beta=0.99, update_after_step=5, update_every=1)
    torch.nn.init.constant_(model.weight, 2.0)
    for _ in range(10):
        ema.update()
    torch.testing.assert_close(ema.ema_model.weight, model.weight)
