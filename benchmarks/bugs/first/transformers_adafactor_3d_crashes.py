"""Adafactor combines its row and column statistics with a plain matrix product, which raises for a
parameter of more than two dimensions.
"""

import torch

REPORT = "https://github.com/huggingface/transformers/issues/11536"
SILENT = False
INSTALL = [
    "transformers==4.13.0",
    "huggingface-hub==0.4.0",
    "tqdm==4.67.1",
    "regex==2024.11.6",
    "sacremoses==0.1.1",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
    "packaging==21.3",
    "pyparsing==3.2.0",
    "pyyaml==6.0.2",
]
FIXED = [
    "transformers==4.15.0",
    "huggingface-hub==0.4.0",
    "tqdm==4.67.1",
    "regex==2024.11.6",
    "sacremoses==0.1.1",
    "requests==2.32.3",
    "urllib3==2.2.3",
    "idna==3.10",
    "certifi==2024.8.30",
    "charset-normalizer==3.4.0",
    "packaging==21.3",
    "pyparsing==3.2.0",
    "pyyaml==6.0.2",
]
TARGET = "transformers.optimization:Adafactor"
KWARGS = {}
CAUSE = "self must be a matrix"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from transformers.optimization import Adafactor

    p = torch.nn.Parameter(torch.ones(2, 3, 4))
    p.grad = torch.ones_like(p)
    optimizer = Adafactor([p])
    try:
        optimizer.step()
    except RuntimeError as error:
        if "must be a matrix" not in str(error):
            raise
        raise AssertionError(error) from error
