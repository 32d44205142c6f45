"""Under torch.compile, a step that is given a closure does not use the gradients that the closure
sets, but those from before the call.
"""

import torch

REPORT = "https://github.com/pytorch/pytorch/issues/116494"
SILENT = True
INSTALL = ["torch==2.2.2"]
FIXED = ["torch==2.13.0"]
TARGET = "torch.optim:AdamW"
KWARGS = {}


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""

    def trained(compiled):
        p = torch.nn.Parameter(torch.ones(2, 3))
        optimizer = torch.optim.AdamW([p], lr=0.1)
        gradient = torch.full_like(p, 2.0)
        p.grad = -gradient

        def closure():
            p.grad = gradient

        def step():
            optimizer.step(closure)

        (torch.compile(step, backend="eager") if compiled else step)()
        return p.detach()

    torch.testing.assert_close(trained(True), trained(False))
