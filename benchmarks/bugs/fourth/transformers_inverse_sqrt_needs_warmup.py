"""The inverse square root schedule takes the length of the warm-up as its default timescale and
divides by it, so it raises when there is no warm-up."""

import torch

REPORT = "https://github.com/huggingface/transformers/issues/28835"
SILENT = False
INSTALL = [
    "transformers==4.37.2",
    "huggingface-hub==0.20.3",
    "safetensors==0.4.5",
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
    "transformers==4.39.3",
    "huggingface-hub==0.20.3",
    "safetensors==0.4.5",
    "tqdm==4.67.1",
    "regex==2024.11.6",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
    "pyyaml==6.0.2",
]
TARGET = "transformers.optimization:get_inverse_sqrt_schedule"
KWARGS = {}
CAUSE = "num_warmup_steps=0: ZeroDivisionError"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from transformers.optimization import get_inverse_sqrt_schedule

    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
    try:
        scheduler = get_inverse_sqrt_schedule(optimizer, num_warmup_steps=0)
        optimizer.step()
        scheduler.step()
    except ZeroDivisionError as error:
        raise AssertionError(error) from error
