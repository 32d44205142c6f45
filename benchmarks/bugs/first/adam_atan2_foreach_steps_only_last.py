"""The foreach AdamAtan2 empties its lists of tensors for each parameter, so only the last parameter
of a group is ever updated."""

import torch

REPORT = "https://github.com/lucidrains/adam-atan2-pytorch/commit/004479505e69dfc469d2b98ad681e1661dbe0d0f"
SILENT = True
INSTALL = ["adam-atan2-pytorch==0.0.5"]
FIXED = ["adam-atan2-pytorch==0.0.6"]
TARGET = "adam_atan2_pytorch.foreach:AdamAtan2"
KWARGS = {}
CAUSE = "differs from the parameter alone"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from adam_atan2_pytorch.foreach import AdamAtan2

    first, last = (torch.zeros(3, requires_grad=True) for _ in range(2))
    first.grad, last.grad = torch.ones(3), torch.ones(3)
    AdamAtan2([first, last], lr=0.1).step()
    assert (last < 0).all(), last
    assert torch.equal(first, last), (first, last)
