"""Classes with no entry: what is intended raises no alarm, and a bug does not pass for it."""

import functools
import re
import time

import pytest
import torch

from optimcheck import COUPLED, DECOUPLED, HALF, Decay, check_optimizer
from optimcheck.inference.probing import infer

KEY = "SPAWN".lower()


class Toy(torch.optim.Optimizer):
    """SGD on a moving average. Subclasses replace one part of it."""

    def __init__(self, params, lr=0.1, momentum=0.9, **more):
        super().__init__(params, {"lr": lr, "momentum": momentum, **more})

    @torch.no_grad()
    def step(self, closure=None):
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                if p.is_complex() or p.grad.is_sparse:
                    raise ValueError("only dense real tensors are supported")
                self.update(p, self.gradient(p, group), group)
        return loss

    def gradient(self, p, group):
        return p.grad

    def averaged(self, p, grad, momentum):
        return self.state[p].setdefault("average", torch.zeros_like(p)).lerp_(grad, 1 - momentum)

    def update(self, p, grad, group):
        p.sub_(self.averaged(p, grad, group["momentum"]), alpha=group["lr"])


class NeedsClosure(Toy):
    def step(self, closure):
        return super().step(closure)


class NeedsGraph(Toy):
    def step(self, closure=None):
        for p in (p for group in self.param_groups for p in group["params"] if p.grad is not None):
            torch.autograd.grad(p.grad.sum(), p)
        return super().step(closure)


class NeedsTrainMode(Toy):
    def train(self):
        self.param_groups[0]["training"] = True

    def eval(self):
        self.param_groups[0]["training"] = False

    def gradient(self, p, group):
        assert self.param_groups[0].get("training"), "call train() first"
        return p.grad


class MatricesOnly(Toy):
    def gradient(self, p, group):
        if p.ndim != 2:
            raise ValueError("only matrices are supported")
        return p.grad


class NeedsGroupKey(Toy):
    def gradient(self, p, group):
        return p.grad.mT.mT if group["use_matrix_rule"] else p.grad


class NeedsStepCount(Toy):
    def __init__(self, params, total_steps, lr=0.1):
        super().__init__(params, lr / total_steps**0.1)


class NeedsMomentum(Toy):
    def __init__(self, params, lr=0.1, momentum=0):
        if not momentum:
            raise ValueError("it requires momentum")
        super().__init__(params, lr, momentum)


class Noisy(Toy):
    def gradient(self, p, group):
        return p.grad + 0.1 * torch.randn_like(p)


class Normalised(Toy):
    def gradient(self, p, group):
        return p.grad / (1 + p.grad.norm())


class ClipsByGroup(Toy):
    def gradient(self, p, group):
        return p.grad / (1 + sum(q.grad.norm() for q in group["params"] if q.grad is not None))


class ClipsGlobally(ClipsByGroup):
    def gradient(self, p, group):
        return super().gradient(p, {"params": [q for g in self.param_groups for q in g["params"]]})


class WorksInHalf(Toy):
    def gradient(self, p, group):
        return p.grad.bfloat16().to(p.dtype)


class StartsLate(Toy):
    def gradient(self, p, group):
        self.state[p]["step"] = self.state[p].get("step", 0) + 1
        return p.grad.tanh() if self.state[p]["step"] > 5 else p.grad


class DerivesAnOption(Toy):
    def __init__(self, params, lr=0.1, peak_lr=None):
        super().__init__(params, lr, peak_lr=peak_lr or lr)

    def gradient(self, p, group):
        return p.grad * group["lr"] / group["peak_lr"]


class ScalesItsLr(Toy):
    def __init__(self, params, lr=0.1):
        super().__init__(params, lr / 3)


class Disclaims(Toy):
    """Args:
    amsgrad: for those who pass it.
        It is ignored.
    """

    def __init__(self, params, lr=0.1, amsgrad=False):
        super().__init__(params, lr)


class OverwritesGradients(Toy):
    def gradient(self, p, group):
        return p.grad.mul_(0.5)


class Decays(Toy):
    def __init__(self, params, lr=0.1, weight_decay=0.0):
        super().__init__(params, lr, weight_decay=weight_decay)

    def gradient(self, p, group):
        return p.grad + group["weight_decay"] * p


class DecaysDecoupled(Decays):
    def gradient(self, p, group):
        p.mul_(1 - group["lr"] * group["weight_decay"])
        return p.grad


class DecaysEitherWay(Toy):
    def __init__(self, params, lr=0.1, weight_decay=0.0, decouple_wd=False):
        super().__init__(params, lr, weight_decay=weight_decay, decouple_wd=decouple_wd)

    def gradient(self, p, group):
        return (DecaysDecoupled if group["decouple_wd"] else Decays).gradient(self, p, group)


class DecaysItsOwnWay(Decays):
    def gradient(self, p, group):
        return p.grad + group["weight_decay"] * p.tanh()


class DecaysByLayer(Toy):
    def gradient(self, p, group):
        return p.grad * 0.8 ** [id(q) for q in group["params"]].index(id(p))


class NotesTheTime(Toy):
    def gradient(self, p, group):
        self.state[p]["at"] = time.perf_counter()
        return p.grad


class ReadsByConstant(Toy):
    """Its key is another module's constant, and its option acts only in a long run."""

    def __init__(self, params, lr=0.1, spawn=1.0):
        super().__init__(params, lr, **{KEY: spawn})

    def gradient(self, p, group):
        return p.grad * (group[KEY] if self.state[p].get("step", 0) > 1000 else 1)


class PinsItsMemory(Toy):
    def __init__(self, params, lr=0.1, pin=False):
        super().__init__(params, lr, pin=pin)
        if pin:
            raise RuntimeError("there is no accelerator")


class MakesItsSchedule(Toy):
    def __init__(self, params, lr=0.1, schedule=None):
        super().__init__(params, lr, schedule=schedule or functools.partial(max, 1))

    def gradient(self, p, group):
        return p.grad * group["schedule"](0)


class KeepsMomentumInGradients(Toy):
    def update(self, p, grad, group):
        p.sub_(grad, alpha=group["lr"])
        p.grad.mul_(group["momentum"])


def failing(results):
    return {result.check for result in results if result.verdict == "failed"}


@pytest.mark.parametrize(
    ("cls", "fields", "words"),
    [
        (Toy, {"coupling": "element", "random": (), "steps": 4}, "not checked: complex64"),
        (NeedsClosure, {"needs_closure": True}, "needs a closure"),
        (NeedsGraph, {"needs_graph": True}, "create_graph"),
        (NeedsTrainMode, {"train_mode": True}, "train()"),
        (MatricesOnly, {"ndim": 2}, "only matrices"),
        (NeedsGroupKey, {"group_keys": {"use_matrix_rule": True}}, "use_matrix_rule=True"),
        (NeedsStepCount, {"kwargs": {"total_steps": 100}}, "total_steps=100"),
        (DecaysByLayer, {"coupling": "group"}, "whole group"),
        (NotesTheTime, {"scratch_state": ["at"]}, "no two runs agree"),
        (ReadsByConstant, {}, "other values of spawn"),
        (PinsItsMemory, {}, "other values of pin"),
        (MakesItsSchedule, {}, "other values of schedule"),
        (KeepsMomentumInGradients, {}, "not checked"),
        (Noisy, {"random": ["float16", "bfloat16", "float32", "float64"]}, "random numbers"),
        (Normalised, {"coupling": "tensor"}, "whole tensor"),
        (ClipsByGroup, {"coupling": "group"}, "whole group"),
        (ClipsGlobally, {"coupling": "all"}, "other groups"),
        (WorksInHalf, {"works_in_half": True}, "half precision"),
        (StartsLate, {"steps": 6}, "not checked"),
        (DerivesAnOption, {"kwargs": {"peak_lr": 0.05}}, "peak_lr=0.05"),
        (ScalesItsLr, {"constructor_only": ["lr"]}, "a group cannot set lr"),
        (Disclaims, {"effective": []}, "amsgrad does nothing"),
        (Decays, {"decay": COUPLED}, "decay is L2"),
        (DecaysDecoupled, {"decay": DECOUPLED}, "decay is decoupled"),
        (DecaysEitherWay, {"decay": Decay(decoupled="decouple_wd")}, "if decouple_wd"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
@pytest.mark.slow
def test_a_behaviour_is_found_and_said_and_raises_no_alarm(probed, cls, fields, words):
    entry, notes, _ = probed(cls)
    assert {name: getattr(entry, name) for name in fields} == fields
    assert any(words in note for note in notes), notes
    results = check_optimizer(entry, devices=["cpu"])
    # `torch.load` refuses a function in a group, and rightly fails it.
    assert failing(results) == ({"saving"} if cls is MakesItsSchedule else set())
    assert len({result.check for result in results if result.verdict == "passed"}) >= 6


def test_stochastic_rounding_is_random_in_half_precision_alone(probed):
    class RoundsAtRandom(Toy):
        def gradient(self, p, group):
            return p.grad + torch.rand_like(p) / 8 if p.element_size() == 2 else p.grad

    assert probed(RoundsAtRandom).entry.random == list(HALF)


def test_a_habit_of_torch_is_a_convention():
    (result,) = check_optimizer(OverwritesGradients, checks=["side_effects"], devices=["cpu"])
    assert result.verdict == "passed"
    assert {(f.kind, f.habit) for f in result.findings} == {("convention", "gradients")}


def test_an_unknown_form_of_decay_is_inconclusive():
    (result,) = check_optimizer(DecaysItsOwnWay, checks=["weight_decay"], devices=["cpu"])
    assert (result.verdict, result.findings) == ("inconclusive", [])


class NeverMaximizes(Toy):
    def __init__(self, params, lr=0.1, maximize=False):
        super().__init__(params, lr, maximize=maximize)


class NeverDecays(Decays):
    def gradient(self, p, group):
        return p.grad


class DecaysByAConstant(Decays):
    def gradient(self, p, group):
        return p.grad + group["weight_decay"]


class DropsAnOption(Toy):
    def __init__(self, params, lr=0.1, bias_correction=True):
        super().__init__(params, lr)


class NeverReadsAnOption(Toy):
    """Its name is that of a keyword of torch's, and of another class's option."""

    def __init__(self, params, lr=0.1, alpha=0.5, scale=1.0):
        super().__init__(params, lr, alpha=alpha, scale=scale)


class ReadsMomentumInVain(Toy):
    def averaged(self, p, grad, momentum):
        return super().averaged(p, grad, 0.9)


class MultiTensorDrifts(Toy):
    def __init__(self, params, lr=0.1, multi_tensor=False):
        super().__init__(params, lr, multi_tensor=multi_tensor)

    def gradient(self, p, group):
        return p.grad * (1.01 if group["multi_tensor"] else 1)


class NeedsContiguity(Toy):
    def gradient(self, p, group):
        return p.grad.view(-1).view(p.shape)


class ForgetsLateGroups(Toy):
    def __init__(self, params, lr=0.1):
        super().__init__(params, lr)
        for group in self.param_groups:
            group["scale"] = 1

    def gradient(self, p, group):
        return p.grad * group["scale"]


class CountsOutsideItsState(Toy):
    def gradient(self, p, group):
        counts = vars(self).setdefault("counts", {})
        counts[p] = counts.get(p, 0) + 1
        return p.grad / counts[p]


class CrashesWithItsDefault(Toy):
    def __init__(self, params, lr=0.1, momentum=0):
        super().__init__(params, lr, momentum)

    def gradient(self, p, group):
        return p.grad * (1 / group["momentum"])


class Climbs(Toy):
    def gradient(self, p, group):
        return -p.grad


@pytest.mark.parametrize(
    ("cls", "check", "words"),
    [
        (NeverMaximizes, "maximize", "minimising the negated loss"),
        (NeverDecays, "weight_decay", "weight_decay has no effect"),
        (DecaysByAConstant, "weight_decay", "not toward zero"),
        (DropsAnOption, "defaults", "bias_correction has no effect"),
        (NeverReadsAnOption, "defaults", "alpha has no effect"),
        (NeverReadsAnOption, "defaults", "scale has no effect"),
        (ReadsMomentumInVain, "defaults", "momentum has no effect"),
        (MultiTensorDrifts, "impl_parity", "differs from forloop"),
        (NeedsContiguity, "layout", "view size"),
        (ForgetsLateGroups, "groups", "KeyError"),
        (CountsOutsideItsState, "resume", "never stopping"),
        (NeedsMomentum, "defaults", "it requires momentum"),
        (CrashesWithItsDefault, "defaults", "ZeroDivisionError"),
        (Climbs, "closure", "did not get better"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
@pytest.mark.slow
def test_a_fault_is_not_explained_away(cls, check, words):
    results = check_optimizer(cls, checks=[check], dtypes=["float32"], devices=["cpu"])
    assert failing(results) == {check}
    faults = [f for r in results for f in r.findings if f.kind != "convention" and not f.known]
    assert any(words in fault.message for fault in faults), faults


def test_an_ill_conditioned_rule_is_inconclusive_and_not_wrong():
    class Chaotic(MultiTensorDrifts):
        def gradient(self, p, group):
            return (1e6 * p.grad * (1 + 2e-7 * group["multi_tensor"])).sin()

    (result,) = check_optimizer(
        Chaotic, checks=["impl_parity"], impls=["foreach"], dtypes=["float32"], devices=["cpu"]
    )
    assert {case.outcome for case in result.cases if case.law == "forloop"} == {"inconclusive"}


class NeedsAModel(Toy):
    def __init__(self, params, model):
        super().__init__(params)


class WantsAHessian(Toy):
    def gradient(self, p, group):
        raise ValueError("call update_hessian() first")


class HasNoGroups:
    def __init__(self, params, lr=0.1):
        self.inner = torch.optim.SGD(params, lr)
        self.state = self.inner.state

    def step(self):
        self.inner.step()


@pytest.mark.parametrize(
    ("cls", "reason"),
    [
        (NeedsAModel, "it needs model; pass --kwargs"),
        (WantsAHessian, "it cannot be stepped with lr=0.02, momentum=0.9: ValueError"),
        (HasNoGroups, "it cannot be probed: AttributeError"),
    ],
)
def test_a_class_that_cannot_be_used_is_skipped_with_the_reason(cls, reason):
    results = check_optimizer(cls, devices=["cpu"])
    assert {result.verdict for result in results} == {"skipped"}
    assert all(result.reason.startswith(reason) for result in results)


def test_given_values_are_where_the_laws_start(probed):
    assert not probed(NeedsAModel, model=None).entry.skips
    entry = probed(Toy, lr=0.01, momentum=0.5).entry
    assert (entry.axes["lr"][0], entry.axes["momentum"]) == (0.01, [0.5, 0.6])
    results = check_optimizer(entry, checks=["groups", "schedule"], devices=["cpu"])
    assert "lr-1" in {case.label for r in results for case in r.cases}
    never = probed(NeverDecays, weight_decay=0.1).entry
    assert failing(check_optimizer(never, checks=["weight_decay"], devices=["cpu"]))


def test_a_subclass_keeps_its_reference_with_given_values_or_other_defaults():
    class Eager(torch.optim.Adagrad):
        def __init__(self, params, **kwargs):
            super().__init__(params, **{"lr_decay": 0.5, **kwargs})

    entry = infer(Eager, {"lr": 0.03}).entry
    cells = {"impls": ["forloop"], "dtypes": ["float32"], "devices": ["cpu"]}
    results = check_optimizer(entry, checks=["reference", "errors", "groups"], **cells)
    assert not failing(results)
    assert (results[0].check, results[0].verdict) == ("reference", "passed")
    assert results[0].cases[0].facts["lr"] == 0.03


def test_a_subclass_that_is_slightly_off_is_held_to_its_base():
    class SlightlyOff(torch.optim.Adagrad):
        def step(self, closure=None):
            self.param_groups[0]["eps"] *= 1.1
            return super().step(closure)

    results = check_optimizer(
        SlightlyOff, checks=["reference"], impls=["forloop"], dtypes=["float32"], devices=["cpu"]
    )
    assert failing(results) == {"reference"}


def test_a_subclass_with_an_algorithm_of_its_own_is_probed():
    class Signed(torch.optim.SGD):
        def step(self, closure=None):
            for p in self.param_groups[0]["params"]:
                p.grad = p.grad.sign()
            return super().step(closure)

    entry, notes, _ = infer(Signed, {})
    assert entry.reference is None
    assert re.search(r"not held to its base SGD, from which it departs by \d+%", notes[0])
    results = check_optimizer(Signed, checks=["reference"], devices=["cpu"])
    assert not failing(results)
