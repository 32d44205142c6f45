"""Adam8bit builds its quantisation table in torch's default dtype, and a step raises when that is
bfloat16.
"""

import torch

REPORT = "https://github.com/pytorch/ao/pull/2286"
SILENT = False
INSTALL = ["torchao==0.11.0"]
FIXED = ["torchao==0.13.0"]
TARGET = "torchao.optim:Adam8bit"
KWARGS = {}
CAUSE = "default dtype bfloat16"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from torchao.optim import Adam8bit

    p = torch.nn.Parameter(torch.ones(64, 64, dtype=torch.bfloat16))
    p.grad = torch.ones_like(p)
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.bfloat16)
    try:
        Adam8bit([p]).step()
    except RuntimeError as error:
        if "dtype" not in str(error):
            raise
        raise AssertionError(error) from error
    finally:
        torch.set_default_dtype(before)
