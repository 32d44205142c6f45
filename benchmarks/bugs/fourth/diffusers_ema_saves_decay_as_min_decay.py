"""EMAModel saves its decay under the name of min_decay, so a checkpoint holds a floor that would
end the ramp of the decay. In this release another fault makes loading raise as well."""

import torch

REPORT = "https://github.com/huggingface/diffusers/commit/9d0d0709967d8e029e0a475aae774e0c9c718ce7"
SILENT = True
INSTALL = [
    "diffusers==0.12.1",
    "huggingface-hub==0.17.3",
    "importlib-metadata==8.5.0",
    "zipp==3.21.0",
    "pillow==13.0.0",
    "tqdm==4.67.1",
    "regex==2024.11.6",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
    "pyyaml==6.0.2",
]
FIXED = [
    "diffusers==0.13.0",
    "huggingface-hub==0.17.3",
    "importlib-metadata==8.5.0",
    "zipp==3.21.0",
    "pillow==13.0.0",
    "tqdm==4.67.1",
    "regex==2024.11.6",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
    "pyyaml==6.0.2",
]
TARGET = "diffusers.training_utils:EMAModel"
KWARGS = {}
CAUSE = None


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from diffusers.training_utils import EMAModel

    ema = EMAModel([torch.nn.Parameter(torch.ones(3))], decay=0.999, min_decay=0.0)
    saved = ema.state_dict()["min_decay"]
    assert saved == 0.0, saved
