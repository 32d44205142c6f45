"""The polynomial schedule divides by the number of steps after the warm-up, so its last step raises
when the warm-up fills the run."""

import torch

REPORT = "https://github.com/huggingface/transformers/pull/47285"
SILENT = False
INSTALL = [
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
FIXED = None
TARGET = "transformers.optimization:get_polynomial_decay_schedule_with_warmup"
KWARGS = {}
CAUSE = "num_warmup_steps=14: ZeroDivisionError"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from transformers.optimization import get_polynomial_decay_schedule_with_warmup

    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
    scheduler = get_polynomial_decay_schedule_with_warmup(
        optimizer, num_warmup_steps=5, num_training_steps=5
    )
    try:
        for _ in range(5):
            optimizer.step()
            scheduler.step()
    except ZeroDivisionError as error:
        raise AssertionError(error) from error
