import pytest
import torch
from torch.optim import LBFGS, SGD, Adagrad, Adam


@pytest.mark.parametrize("sound", [Adam, LBFGS])
def test_passes(passes, sound):
    passes("hooks", sound)


class Plain(SGD):
    """It does not call its base's `step`, which may be wrapped to fire the hooks as well."""

    @torch.no_grad()
    def update(self):
        for p in self.param_groups[0]["params"]:
            p -= 0.1 * p.grad

    def step(self):
        self.update()


class Wraps(Plain):
    def __init__(self, params, **options):
        super().__init__(params, **options)
        self.inner = SGD(self.param_groups)

    def step(self):
        self.inner.step()


class BypassesTheHooks(Plain):
    def __init__(self, params, **options):
        super().__init__(params, **options)
        self.step = self.update


class UpdatesAfterTheHooks(Plain):
    def __init__(self, params, **options):
        super().__init__(params, **options)
        fire_hooks = self.step
        self.step = lambda: (fire_hooks(), self.update())


class KeepsRemovedHooks(Plain):
    def register_step_pre_hook(self, hook):
        handle = super().register_step_pre_hook(hook)
        handle.remove = lambda: None
        return handle


class RebuildsItsStateDict(Plain):
    def state_dict(self):
        saved = super().state_dict()
        return {"state": saved["state"], "param_groups": saved["param_groups"]}


class LoadsByItself(Plain):
    def load_state_dict(self, saved):
        self.param_groups[0]["lr"] = saved["param_groups"][0]["lr"]


class IgnoresPrepend(Plain):
    def register_state_dict_pre_hook(self, hook, prepend=False):
        return super().register_state_dict_pre_hook(hook)


class AlwaysSetsNone(Plain):
    def zero_grad(self, set_to_none=True):
        super().zero_grad()


class NeverSetsNone(Plain):
    def zero_grad(self, set_to_none=True):
        super().zero_grad(set_to_none=False)


class OnlySetsNone(Plain):
    def zero_grad(self, set_to_none=True):
        if set_to_none:
            super().zero_grad()


class FillsInGradients(Plain):
    def zero_grad(self, set_to_none=True):
        for p in self.param_groups[0]["params"]:
            p.grad = torch.zeros_like(p) if p.grad is None else p.grad
        super().zero_grad(set_to_none)


def test_passes_a_subclass(passes):
    passes("hooks", Plain)


@pytest.mark.parametrize(
    ("faulty", "symptom"),
    [
        (Wraps, "^step hooks fired wrongly"),
        (BypassesTheHooks, "^step hooks fired wrongly"),
        (UpdatesAfterTheHooks, "step hooks fired mid-step"),
        (KeepsRemovedHooks, "a removed hook fired"),
        (RebuildsItsStateDict, "dropped what a state-dict hook returned"),
        (LoadsByItself, "state-dict hooks fired wrongly"),
        (IgnoresPrepend, "state-dict hooks fired wrongly"),
        (AlwaysSetsNone, "replaced a gradient"),
        (NeverSetsNone, "did not set gradients to None"),
        (OnlySetsNone, "left a gradient that is not zero"),
        (FillsInGradients, "zero_grad made a gradient"),
    ],
)
def test_catches(catches, faulty, symptom):
    catches("hooks", faulty, symptom)


def test_state_is_left_unshared(catches, passes):
    class Keeps(Adagrad):
        def share_memory(self):
            pass

    passes("hooks", Adagrad)
    catches("hooks", Keeps, "left state unshared")
