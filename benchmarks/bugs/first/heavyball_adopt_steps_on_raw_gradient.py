"""ADOPT moves the parameter by the raw gradient, not by its normalised momentum, so the step grows
with the scale of the loss as SGD's does."""

import torch

REPORT = "https://github.com/HomebrewML/HeavyBall/commit/7b4a4652d92b30b3a018fa37fb276deb5e6b9087"
SILENT = True
INSTALL = ["heavyball==3.1.1", "opt-einsum==3.4.0"]
FIXED = ["heavyball==3.2.0", "opt-einsum==3.4.0"]
TARGET = "heavyball:ADOPT"
KWARGS = {}
CAUSE = "betas has no effect"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from heavyball import ADOPT

    def trained(gradient):
        p = torch.zeros(3, requires_grad=True)
        optimizer = ADOPT([p], lr=0.01)
        for _ in range(5):
            p.grad = torch.full_like(p, gradient)
            optimizer.step()
        return p

    with torch.compiler.set_stance("force_eager"):
        small, large = trained(1.0), trained(100.0)
    assert (small < 0).all(), small
    assert torch.allclose(small, large, rtol=1e-3), (small, large)
