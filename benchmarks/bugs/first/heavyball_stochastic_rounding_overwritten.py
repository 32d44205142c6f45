"""ForeachAdamW overwrites its stochastically rounded result with one rounded to nearest, so
bfloat16 parameters lose every small update."""

import torch

REPORT = "https://github.com/HomebrewML/HeavyBall/commit/abd356b871b2d66e0e49116311442a799664a96f"
SILENT = True
INSTALL = ["heavyball==2.1.2", "opt-einsum==3.4.0"]
FIXED = ["heavyball==2.1.3", "opt-einsum==3.4.0"]
TARGET = "heavyball:ForeachAdamW"
KWARGS = {}
CAUSE = "small updates do not add up"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from heavyball import ForeachAdamW

    torch.manual_seed(0)
    p = torch.full([1000], 1.5, dtype=torch.bfloat16, requires_grad=True)
    with torch.compiler.set_stance("force_eager"):
        optimizer = ForeachAdamW([p], lr=1e-3)
        for _ in range(50):
            p.grad = torch.ones_like(p)
            optimizer.step()
    mean = p.float().mean().item()
    assert abs(mean - 1.45) < 0.01, mean
