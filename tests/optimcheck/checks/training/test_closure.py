import pytest
import torch
from torch.optim import LBFGS, SGD, Adam, SparseAdam


@pytest.mark.parametrize("sound", [Adam, LBFGS, SparseAdam])
def test_passes(passes, sound):
    passes("closure", sound)


class IgnoresIt(SGD):
    def step(self, closure=None):
        super().step()


class CallsItWithoutGrad(SGD):
    def step(self, closure=None):
        return super().step(closure and torch.no_grad()(closure))


class DropsTheLoss(SGD):
    def step(self, closure=None):
        super().step(closure)


class ReturnsTheLastLoss(LBFGS):
    def step(self, closure):
        super().step(closure)
        return torch.enable_grad()(closure)()


class CallsItTwice(SGD):
    def step(self, closure=None):
        super().step(closure)
        return super().step(closure)


class ReturnsAStaleLoss(SGD):
    def step(self, closure=None):
        if (loss := super().step(closure)) is not None:
            self.loss = loss
        return self.loss


class LeavesGradEnabled(SGD):
    def step(self, closure=None):
        torch.set_grad_enabled(True)
        return super().step(closure)


class LeavesGradDisabled(SGD):
    def step(self, closure=None):
        torch.set_grad_enabled(closure is not None and torch.is_grad_enabled())
        return super().step(closure)


class CallsItLast(SGD):
    def step(self, closure=None):
        super().step()
        return closure and torch.enable_grad()(closure)()


class Ascends(SGD):
    def step(self, closure=None):
        self.param_groups[0]["maximize"] = True
        return super().step(closure)


@pytest.mark.parametrize(
    ("faulty", "symptom"),
    [
        (IgnoresIt, "did not call the closure|did not get better"),
        (CallsItWithoutGrad, "called the closure with gradients disabled|does not require grad"),
        (DropsTheLoss, "did not return the closure's first loss"),
        (ReturnsTheLastLoss, "did not return the closure's first loss"),
        (CallsItTwice, "called the closure more than once"),
        (ReturnsAStaleLoss, "returned a loss without a closure"),
        (LeavesGradEnabled, "left gradients enabled"),
        (LeavesGradDisabled, "left gradients disabled|does not require grad"),
        (CallsItLast, "a convex problem did not get better"),
        (Ascends, "a convex problem did not get better"),
    ],
)
def test_catches(catches, faulty, symptom):
    result = catches("closure", faulty, symptom)
    # A second symptom is how the same fault shows on the convex problem.
    assert symptom.partition("|")[0] in result.findings[0].symptom


def test_a_loss_is_kept_with_its_graph(catches):
    class Remembers(SGD):
        def step(self, closure=None):
            loss = super().step(closure)
            for p in self.param_groups[0]["params"]:
                self.state[p]["loss"] = loss
            return loss

    catches("closure", Remembers, "keeps a loss's graph")


@pytest.mark.since("2.14")
def test_a_step_with_an_empty_group_must_return_the_loss(passes, catches, unlisted):
    class ReturnsEarly(SGD):
        def step(self, closure=None):
            return super().step(closure) if self.param_groups[0]["params"] else None

    assert "empty-group" in {case.label for case in passes("closure", SGD).cases}
    catches("closure", ReturnsEarly, "drops the loss", only="empty-group")
    assert unlisted("closure", ReturnsEarly).verdict == "passed"
