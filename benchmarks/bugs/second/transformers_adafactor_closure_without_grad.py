"""Adafactor calls its closure with autograd turned off, so a closure that calls backward raises."""

import torch

REPORT = "https://github.com/huggingface/transformers/pull/26175"
SILENT = False
INSTALL = [
    "transformers==4.33.2",
    "huggingface-hub==0.17.3",
    "safetensors==0.4.5",
    "tqdm==4.67.1",
    "regex==2024.11.6",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
    "packaging==21.3",
    "pyparsing==3.2.0",
    "pyyaml==6.0.2",
]
FIXED = None
TARGET = "transformers.optimization:Adafactor"
KWARGS = {}
CAUSE = "closure with gradients disabled"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from transformers.optimization import Adafactor

    p = torch.nn.Parameter(torch.ones(3))
    optimizer = Adafactor([p])

    def closure():
        loss = p.square().sum()
        loss.backward()
        return loss

    try:
        optimizer.step(closure)
    except RuntimeError as error:
        if "does not require grad" not in str(error):
            raise
        raise AssertionError(error) from error
