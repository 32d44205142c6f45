"""EMAModel treats the saved power, a number, as if it were the whole state, so loading any state
that it saved raises."""

import torch

REPORT = "https://github.com/huggingface/diffusers/pull/2151"
SILENT = False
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
CAUSE = "resumed by file.*AttributeError"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from diffusers.training_utils import EMAModel

    ema = EMAModel([torch.nn.Parameter(torch.ones(3))])
    try:
        ema.load_state_dict(ema.state_dict())
    except AttributeError as error:
        if "'get'" not in str(error):
            raise
        raise AssertionError(error) from error
