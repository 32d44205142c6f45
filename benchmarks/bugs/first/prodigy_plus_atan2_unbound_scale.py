"""With eps=None, which selects the atan2 update, ProdigyPlusScheduleFree reads a variable that it
never set, and the step crashes."""

import torch

REPORT = "https://github.com/LoganBooker/prodigy-plus-schedule-free/issues/6"
SILENT = False
INSTALL = ["prodigy-plus-schedule-free==1.8.32"]
FIXED = ["prodigy-plus-schedule-free==1.8.33"]
TARGET = "prodigyplus:ProdigyPlusScheduleFree"
KWARGS = {}
CAUSE = "UnboundLocalError.*'scaling_factor'"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from prodigyplus import ProdigyPlusScheduleFree

    p = torch.zeros(3, requires_grad=True)
    p.grad = torch.ones(3)
    optimizer = ProdigyPlusScheduleFree([p], eps=None, use_stableadamw=False)
    optimizer.train()
    try:
        optimizer.step()
    except UnboundLocalError as error:
        raise AssertionError("the atan2 update crashes") from error
    assert (p < 0).all(), p
