"""ForeachMuon multiplies the update by its norm before the Newton-Schulz iteration, where it should
divide. Unless that norm is about 1 or less, the iteration diverges."""

import torch

REPORT = "https://github.com/HomebrewML/HeavyBall/pull/78"
SILENT = True
INSTALL = ["heavyball==2.1.0", "opt-einsum==3.4.0"]
FIXED = ["heavyball==2.1.1", "opt-einsum==3.4.0"]
TARGET = "heavyball:ForeachMuon"
KWARGS = {}
CAUSE = "ForeachMuon: the parameter is not finite"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from heavyball import ForeachMuon

    torch.manual_seed(0)
    p = torch.zeros(4, 4, requires_grad=True)
    p.grad = 10 * torch.randn(4, 4)
    with torch.compiler.set_stance("force_eager"):
        ForeachMuon([p], lr=0.1).step()
    assert p.isfinite().all(), p
    largest = torch.linalg.matrix_norm(p.detach(), 2)
    assert 0.05 < largest < 0.15, largest
