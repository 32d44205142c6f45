"""ProdigyPlusScheduleFree crashes when the last parameter of a group has no gradient: it then reads
variables that are set only for parameters that have one."""

import torch

REPORT = "https://github.com/LoganBooker/prodigy-plus-schedule-free/issues/4"
SILENT = False
INSTALL = ["prodigy-plus-schedule-free==1.4.0"]
FIXED = ["prodigy-plus-schedule-free==1.4.2"]
TARGET = "prodigyplus:ProdigyPlusScheduleFree"
KWARGS = {}
CAUSE = "UnboundLocalError.*'prodigy_steps'"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from prodigyplus import ProdigyPlusScheduleFree

    used, unused = (torch.zeros(3, requires_grad=True) for _ in range(2))
    used.grad = torch.ones(3)
    optimizer = ProdigyPlusScheduleFree([used, unused])
    optimizer.train()
    try:
        optimizer.step()
    except UnboundLocalError as error:
        raise AssertionError("a parameter with no gradient crashes the step") from error
    assert (used < 0).all(), used
