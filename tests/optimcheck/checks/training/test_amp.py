import pytest
import torch
from torch.optim import SGD, Adagrad, Adam

from optimcheck.subjects.modes.scaled import grad_scaler

pytestmark = pytest.mark.skipif(not grad_scaler("cpu"), reason="no GradScaler for the CPU")

DIFFERS = "differs from unscaled steps without that one"


class Unscaling(Adam):
    """Like a fused optimizer, it is called on every step, and handles the scale itself."""

    _step_supports_amp_scaling = True

    def unscale(self):
        for p in (p for group in self.param_groups for p in group["params"]):
            if self.grad_scale is not None and p.grad is not None:
                p.grad /= self.grad_scale

    def skip(self):
        pass

    def step(self):
        if getattr(self, "found_inf", False):
            return self.skip()
        if hasattr(self, "grad_scale"):
            self.unscale()
        scale = {name: vars(self).pop(name) for name in {"found_inf", "grad_scale"} & {*vars(self)}}
        super().step()
        vars(self).update(scale)


@pytest.mark.parametrize("sound", [Adam, Unscaling])
def test_passes(passes, sound):
    passes("amp", sound)


class KeepsTheScale(Unscaling):
    def unscale(self):
        pass


class CountsSkippedSteps(Unscaling):
    def skip(self):
        for state in self.state.values():
            state["step"] += 1


class StartsOnASkippedStep(Unscaling):
    def skip(self):
        for p in self.param_groups[0]["params"] if not self.state else ():
            moments = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")
            self.state[p] = {"step": torch.tensor(1.0)} | {m: torch.zeros_like(p) for m in moments}


class NeverSkips(Unscaling):
    def skip(self):
        self.found_inf = torch.zeros(())
        self.step()


class ForgetsAfterACopy(Unscaling):
    def __init__(self, params, **options):
        super().__init__(params, **options)
        self.scaled = True

    def unscale(self):
        if getattr(self, "scaled", False):
            super().unscale()


@pytest.mark.parametrize(
    ("faulty", "symptom", "only"),
    [
        (KeepsTheScale, f"state 'exp_avg' {DIFFERS}", ""),
        (CountsSkippedSteps, f"state 'step' {DIFFERS}", "later|file|deepcopy|unscaled"),
        (StartsOnASkippedStep, f"state 'step' {DIFFERS}", "first"),
        (NeverSkips, f"is not finite|{DIFFERS}|told of an overflow", ""),
        (ForgetsAfterACopy, DIFFERS, "deepcopy"),
    ],
)
def test_catches(catches, faulty, symptom, only):
    catches("amp", faulty, symptom, only=only)


@pytest.mark.since("2.4")
def test_an_overflow_is_ignored(catches):
    class Heedless(SGD):
        def step(self):
            self.found_inf = None
            super().step()

    catches("amp", Heedless, "though told of an overflow")


@pytest.mark.since("2.13")
def test_a_fused_step_that_never_asks_for_the_overflow(passes, catches, monkeypatch):
    passes("amp", Adagrad, impl="fused")
    never = property(lambda self: False, lambda self, value: None)
    monkeypatch.setattr(Adagrad, "_step_supports_amp_scaling", never, raising=False)
    catches("amp", Adagrad, "left it to the GradScaler", only="left-to-the-kernel", impl="fused")


def test_gradients_that_are_already_unscaled(catches):
    class Faulty(Unscaling):
        def unscale(self):
            if self.grad_scale is None:
                raise RuntimeError("no scale")
            super().unscale()

    catches("programs", Faulty, "no scale")
