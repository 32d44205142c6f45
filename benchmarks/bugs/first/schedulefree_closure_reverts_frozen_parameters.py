"""The closure variants, such as AdamWScheduleFreeClosure, keep a history for parameters that never
get a gradient. If other code updates such a parameter, each step pulls it back toward its first
value.
"""

import torch

REPORT = "https://github.com/facebookresearch/schedule_free/issues/55"
SILENT = True
INSTALL = ["schedulefree==1.4.1"]
FIXED = None
TARGET = "schedulefree:AdamWScheduleFreeClosure"
KWARGS = {}
CAUSE = "never had a gradient"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from schedulefree import AdamWScheduleFreeClosure

    trained = torch.nn.Parameter(torch.ones(3))
    tracked = torch.nn.Parameter(torch.zeros(3), requires_grad=False)
    optimizer = AdamWScheduleFreeClosure([trained, tracked])

    def closure():
        optimizer.zero_grad()
        loss = trained.square().sum()
        loss.backward()
        return loss

    optimizer.step(closure)
    tracked.fill_(1.0)
    optimizer.step(closure)
    torch.testing.assert_close(tracked.detach(), torch.ones(3))
