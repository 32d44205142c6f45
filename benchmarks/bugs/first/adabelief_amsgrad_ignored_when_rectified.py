"""With rectify=True, which is the default, AdaBelief divides by the current second moment and not
by its running maximum, so amsgrad has no effect."""

import torch

REPORT = "https://github.com/pytorch/pytorch/pull/49864"
SILENT = True
INSTALL = ["adabelief-pytorch==0.2.1", "tabulate==0.9.0", "colorama==0.4.6"]
FIXED = None
TARGET = "adabelief_pytorch:AdaBelief"
KWARGS = {}
CAUSE = "amsgrad has no effect"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from adabelief_pytorch import AdaBelief

    def trained(amsgrad, rectify):
        p = torch.zeros(3, requires_grad=True)
        optimizer = AdaBelief([p], lr=0.1, betas=(0.5, 0.9), amsgrad=amsgrad, rectify=rectify)
        for value in [10.0] + [0.1] * 30:
            p.grad = torch.full_like(p, value)
            optimizer.step()
        return p

    if torch.allclose(trained(True, False), trained(False, False)):
        raise RuntimeError("these gradients do not exercise amsgrad")
    assert not torch.allclose(trained(True, True), trained(False, True)), "amsgrad changes nothing"
