"""Optimizers with one fault each. A script imports them from here by name."""

import math

import torch
from torch.optim import LBFGS, SGD, Adadelta, Adam, NAdam
from torch.optim.adam import adam


class Misreading:
    """It steps as if each group held the options `self.change(group)`."""

    def step(self, closure=None):
        groups = self.param_groups
        self.param_groups = [{**group, **self.change(group)} for group in groups]
        try:
            return super().step(closure)
        finally:
            self.param_groups = groups


class SlightlyFast(Misreading, Adam):
    def change(self, group):
        return {"lr": group["lr"] * 1.05}


class ForeachDoublesEps(Misreading, Adam):
    def change(self, group):
        return {"eps": group["eps"] * 2} if group["foreach"] else {}


class ComplexDoublesEps(Misreading, Adam):
    def change(self, group):
        return {"eps": group["eps"] * 2} if group["params"][0].is_complex() else {}


class CapturableDoublesEps(Misreading, Adam):
    def change(self, group):
        return {"eps": group["eps"] * 2} if group["capturable"] else {}


class NeverMaximizes(Misreading, SGD):
    def change(self, group):
        return {"maximize": False}


class HalvesDecay(Misreading, SGD):
    def change(self, group):
        return {"weight_decay": group["weight_decay"] / 2}


class SkipsHalf(SGD):
    def step(self):
        if self.param_groups[0]["params"][0].element_size() > 2:
            super().step()


class StopsAtAnEmptyTensor(SGD):
    def step(self):
        if self.param_groups[0]["params"][-1].numel():
            super().step()


class IgnoresGroupLr(Misreading, SGD):
    def change(self, group):
        return {"lr": self.defaults["lr"]}


class CapsItsLr(Misreading, Adam):
    def change(self, group):
        return {"lr": min(group["lr"], group.get("initial_lr", 1e9))}


class NeverTakesForeach(Misreading, Adadelta):
    def change(self, group):
        return {"foreach": bool(group["foreach"])}


class SlowsInCompany(Misreading, SGD):
    def change(self, group):
        return {"lr": group["lr"] / len(group["params"])}


class SkipsViews(Misreading, SGD):
    def change(self, group):
        return {"params": [p for p in group["params"] if not p.storage_offset()]}


class SkipsStrided(Misreading, SGD):
    def change(self, group):
        return {"params": [p for p in group["params"] if p.is_contiguous()]}


class SlowWhenSparse(Misreading, SGD):
    def change(self, group):
        return {"lr": group["lr"] / 2} if group["params"][0].grad.is_sparse else {}


class FastWhenDifferentiable(Misreading, Adadelta):
    def change(self, group):
        return {"lr": group["lr"] * 2} if group["differentiable"] else {}


class FastWhenCompiled(Misreading, SGD):
    def change(self, group):
        return {"lr": group["lr"] * 2} if torch.compiler.is_compiling() else {}


class ShortSteps(Misreading, LBFGS):
    def change(self, group):
        return {"lr": group["lr"] / 2}


class OtherDefault(SGD):
    def __init__(self, params, lr=0.01, **options):
        super().__init__(params, lr=lr, **options)


class Normalises(SGD):
    @torch.no_grad()
    def step(self):
        for p in self.param_groups[0]["params"]:
            p.grad = p.grad * (p.grad / p.grad)
        super().step()


class ForgetsItsState(Adam):
    def load_state_dict(self, saved):
        super().load_state_dict({**saved, "state": {}})


class LosesItsCount(Adam):
    def step(self):
        self.state.clear()
        super().step()
        for state in self.state.values():
            del state["step"]


class ZeroesGradients(SGD):
    def step(self):
        super().step()
        self.zero_grad(set_to_none=False)


class KeepsTheScale(SGD):
    _step_supports_amp_scaling = True

    def step(self):
        vars(self).pop("grad_scale", None)
        overflowed = vars(self).pop("found_inf", None)
        if not overflowed:
            super().step()
        self.grad_scale = self.found_inf = None


class BypassesTheHooks(SGD):
    def __init__(self, params, **options):
        super().__init__(params, **options)
        self.step = lambda: None


class IgnoresItsClosure(SGD):
    def step(self, closure=None):
        super().step()


class DropsTheLoss(LBFGS):
    def step(self, closure):
        super().step(closure)


class DecaysBeforeItRefuses(Adam):
    def step(self):
        self.param_groups[0]["params"][0].detach().mul_(0.9)
        super().step()


class TakesAnyEps(Adam):
    def __init__(self, params, eps=1e-8, **options):
        super().__init__(params, eps=abs(eps), **options)


class RaisesOnMomentum(SGD):
    def step(self):
        if self.param_groups[0]["momentum"]:
            raise RuntimeError("it's\n'''\"no\"\nraise SystemExit  # \u00e9 \x00")
        super().step()


class LogsItsGradients(Adam):
    def step(self):
        self.norm = self.param_groups[0]["params"][0].grad.norm().item()
        super().step()


class CountsInTheDefaultDtype(Adam):
    def step(self):
        super().step()
        for state in self.state.values():
            state["step"] = torch.tensor(state["step"].item())


class SkipsParameters(Misreading, SGD):
    def change(self, group):
        return {"params": [p for p in group["params"] if type(p) is torch.Tensor]}


class FastWhenLate(Misreading, Adam):
    def change(self, group):
        counts = [self.state[p]["step"] for p in group["params"] if self.state[p]]
        return {"lr": 2 * group["lr"]} if counts and counts[0] > 20 else {}


class HasAFlag(SGD):
    def __init__(self, params, halved=False, **options):
        super().__init__(params, **options)
        self.halved = halved


class HasABrokenFlag(HasAFlag):
    sound = HasAFlag

    def step(self):
        if self.halved:
            torch.ones(2).view(3)
        super().step()


class ForgetsOnSaving(Adam):
    def state_dict(self):
        saved = super().state_dict()
        self.state.clear()
        return saved


class KeepsEveryGradient(SGD):
    def step(self, closure=None):
        vars(self).setdefault("seen", []).append(self.param_groups[0]["params"][0].grad + 0)
        return super().step(closure)


class HalvesATensorLr(Adam):
    def __init__(self, params, lr=1e-3, **options):
        super().__init__(params, lr / 2 if torch.is_tensor(lr) else lr, **options)


class DropsItsDecay(SGD):
    def step(self):
        self.param_groups[0]["params"][0].detach().mul(0.9)
        super().step()


class StallsWithDampening(Misreading, SGD):
    def change(self, group):
        return {"lr": 0.0} if group["dampening"] else {}


class WithModes(SGD):
    def train(self):
        pass

    def eval(self):
        pass


class NeverReturnsFromEval(WithModes):
    sound = WithModes

    def eval(self):
        self.param_groups[0]["params"][0].detach().mul_(0.5)


class ClipsOneSide(SGD):
    def step(self):
        self.param_groups[0]["params"][0].grad.clamp_(max=0)
        super().step()


class KeepsSmallUpdates(SGD):
    def step(self):
        for p in self.param_groups[0]["params"]:
            exact = p.detach().float() - self.param_groups[0]["lr"] * p.grad.float()
            p.detach().copy_(self.rounded(exact) if p.dtype == torch.bfloat16 else exact)

    def rounded(self, exact):
        bits = exact.view(torch.int32)
        return ((bits + torch.randint_like(bits, 1 << 16)) & -(1 << 16)).view(torch.float32)


class LosesSmallUpdates(KeepsSmallUpdates):
    sound = KeepsSmallUpdates

    def rounded(self, exact):
        return exact


class ScalesByItsShard(Misreading, SGD):
    def change(self, group):
        p = group["params"][0].detach()
        return {"lr": group["lr"] * (p.to_local() if hasattr(p, "to_local") else p).numel()}


class CannotShard(SGD):
    def step(self):
        if hasattr(self.param_groups[0]["params"][0], "to_local"):
            raise RuntimeError("not for DTensors")
        super().step()


class ReadsALoss(SGD):
    def step(self):
        self.last = self.param_groups[0]["params"][0].sum().item()
        super().step()


class PrintsNothing(SGD):
    def __repr__(self):
        return ""


class CachesItsLr(Misreading, Adam):
    def change(self, group):
        return {"lr": vars(self).setdefault("cached_lr", group["lr"])}


class CastsItsScalars(NAdam):
    def __setstate__(self, state):
        super().__setstate__(state)
        for p, values in self.state.items():
            values["mu_product"] = values["mu_product"].to(p.dtype)


class AcceptsNanLr(Adam):
    def __init__(self, params, lr=1e-3, **options):
        super().__init__(
            params, 1e-3 if isinstance(lr, float) and math.isnan(lr) else lr, **options
        )


def functional_adam(*lists, **options):
    adam(*lists, **options)
