import pytest
import torch


class Averaging(torch.optim.Optimizer):
    """Descent along a moving average, by a rule that no reference has. Subclasses change a part."""

    def __init__(self, params, lr=0.1, foreach=False, **more):
        super().__init__(params, {"lr": lr, "foreach": foreach, **more})

    @torch.no_grad()
    def step(self, closure=None):
        loss = closure and torch.enable_grad()(closure)()
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                state = self.state[p]
                state["step"] = state.get("step", 0) + 1
                state.setdefault("average", torch.zeros_like(p)).lerp_(p.grad.tanh(), 0.3)
                p.sub_(state["average"] * (group["lr"] * self.scale(p, state, group)))
        return loss

    def scale(self, p, state, group):
        return 1


@pytest.fixture
def averaging():
    return Averaging
