"""DAdaptAdam divides by zero when every gradient so far has been zero or missing."""

import torch

REPORT = "https://github.com/facebookresearch/dadaptation/pull/13"
SILENT = False
INSTALL = ["dadaptation==1.5"]
FIXED = ["dadaptation==2.0"]
TARGET = "dadaptation:DAdaptAdam"
KWARGS = {}
CAUSE = "ZeroDivisionError"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from dadaptation import DAdaptAdam

    p = torch.ones(3, requires_grad=True)
    p.grad = torch.zeros(3)
    optimizer = DAdaptAdam([p])
    try:
        optimizer.step()
    except ZeroDivisionError as error:
        raise AssertionError("a zero gradient crashes the step") from error
    assert (p == 1).all(), p
