"""With weight_decouple=False, AdaBelief adds the decay to the gradient after the moments have been
updated, so weight_decay has no effect."""

import torch

REPORT = "https://github.com/juntang-zhuang/Adabelief-Optimizer/pull/33"
SILENT = True
INSTALL = ["adabelief-pytorch==0.1.0", "tabulate==0.9.0", "colorama==0.4.6"]
FIXED = ["adabelief-pytorch==0.2.0", "tabulate==0.9.0", "colorama==0.4.6"]
TARGET = "adabelief_pytorch:AdaBelief"
KWARGS = {}
CAUSE = "weight_decay has no effect"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from adabelief_pytorch import AdaBelief

    p = torch.ones(3, requires_grad=True)
    optimizer = AdaBelief([p], lr=0.1, weight_decay=0.5, weight_decouple=False)
    for _ in range(3):
        p.grad = torch.zeros(3)
        optimizer.step()
    assert (p < 1).all(), p
