"""An excuse is no wider than its reason: refusals, conventions, and faults that are not theirs."""

import errno
import json
import os

import pytest
import torch
from torch.utils._pytree import tree_map

from optimcheck import check_optimizer
from optimcheck.core.errors import HarnessError


class Counting(torch.optim.Optimizer):
    """A rule that depends on its step count. Subclasses replace one part of it."""

    def __init__(self, params, lr=0.1, weight_decay=0.0):
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure=None):
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.groups():
            params = [p for p in group["params"] if p.grad is not None]
            self.inspect(group)
            for p, t in zip(params, self.counts(params, group), strict=True):
                p.sub_(p.grad + group["weight_decay"] * p, alpha=group["lr"] / t**0.5)
                self.note(p)
        return loss

    def groups(self):
        return self.param_groups

    def inspect(self, group):
        pass

    def note(self, p):
        pass

    def counts(self, params, group):
        for p in params:
            self.state[p]["step"] = self.state[p].get("step", 0) + 1
        return [self.state[p]["step"] for p in params]


def run(cls, *checks):
    return check_optimizer(cls, checks=checks, devices=["cpu"])


def failures(results):
    findings = (f for result in results for f in result.findings)
    return [f.message for f in findings if f.kind != "convention" and not f.known]


class RefusesGroupRates(Counting):
    def inspect(self, group):
        if group["lr"] != self.defaults["lr"]:
            raise RuntimeError("one rate for all, please")


def test_a_refusal_is_recorded_with_its_reason_and_is_no_failure():
    (result,) = run(RefusesGroupRates, "groups")
    assert (result.verdict, result.findings) == ("passed", [])
    (refused,) = (case for case in result.skipped_cases if case.label == "lr-1")
    assert (refused.refused, "one rate for all" in refused.reason) == (True, True)
    assert "lr-1" not in [case.label for case in result.cases]


class AssertsInItsConstructor(Counting):
    def __init__(self, params, lr=0.1, weight_decay=0.0):
        assert not weight_decay, "no decay"
        super().__init__(params, lr)


def test_an_assert_on_an_argument_is_a_refusal():
    assert not failures(run(AssertsInItsConstructor))


class AssertsInItsStep(Counting):
    def inspect(self, group):
        assert not group["weight_decay"], "only no decay is supported"


class TripsALibrary(Counting):
    def inspect(self, group):
        json.loads("{" if group["weight_decay"] else "{}")


class TripsTorch(Counting):
    def inspect(self, group):
        torch.optim.SGD([torch.zeros(1)], lr=-group["weight_decay"])


class RefusesItsCheckpoint(Counting):
    def load_state_dict(self, state_dict):
        raise ValueError("this checkpoint is not supported")


class RefusesAfterLoading(Counting):
    loaded = False

    def load_state_dict(self, state_dict):
        super().load_state_dict(state_dict)
        self.loaded = bool(self.state)

    def inspect(self, group):
        if self.loaded:
            raise ValueError("invalid state")


class RefusesWhatItTook(Counting):
    def note(self, p):
        if p.ndim == 1 and self.state[p]["step"] == 2:
            raise ValueError("vectors are not supported")


class RefusesItsDefault(Counting):
    def __init__(self, params, lr=0.1, rank=0):
        if rank < 1:
            raise ValueError(f"rank must be positive, not {rank}")
        super().__init__(params, lr)


class UsesNoSuchName(Counting):
    def inspect(self, group):
        return gruop  # noqa: F821


class LacksAnAttribute(Counting):
    def inspect(self, group):
        return self.scale


@pytest.mark.parametrize(
    ("cls", "check", "words"),
    [
        (AssertsInItsStep, "weight_decay", "only no decay"),
        (TripsALibrary, "weight_decay", "JSONDecodeError"),
        (TripsTorch, "weight_decay", "Invalid learning rate"),
        (RefusesItsCheckpoint, "resume", "this checkpoint"),
        (RefusesAfterLoading, "resume", "invalid state"),
        (RefusesWhatItTook, "extremes", "vectors are not supported"),
        (RefusesItsDefault, "defaults", "rank must be positive"),
        (UsesNoSuchName, "defaults", "NameError"),
        (LacksAnAttribute, "defaults", "no attribute 'scale'"),
    ],
)
def test_any_other_exception_is_a_failure(cls, check, words):
    assert any(words in message for message in failures(run(cls, check)))


class WantsAModel(Counting):
    def __init__(self, params, lr=0.1, model=None):
        if model is None:
            raise ValueError("model must be given")


def test_a_class_that_wants_more_is_not_covered():
    assert {result.verdict for result in run(WantsAModel)} == {"skipped"}


class CountsByGroup(Counting):
    def counts(self, params, group):
        group["step"] = group.get("step", 0) + bool(params)
        return [group["step"]] * len(params)


class CountsOverall(Counting):
    def groups(self):
        first = self.param_groups[0]
        moving = any(p.grad is not None for group in self.param_groups for p in group["params"])
        first["step"] = first.get("step", 0) + moving
        return self.param_groups

    def counts(self, params, group):
        return [self.param_groups[0]["step"]] * len(params)


class BorrowsACount(Counting):
    def counts(self, params, group):
        return super().counts(params[-1:], group) * len(params)


class IgnoresAddedGroups(Counting):
    def __init__(self, params, lr=0.1):
        super().__init__(params, lr)
        self.count = len(self.param_groups)

    def groups(self):
        return self.param_groups[: self.count]


class ForgetsWhenCopied(Counting):
    def __getstate__(self):
        return {**super().__getstate__(), "state": type(self.state)(dict)}


@pytest.mark.parametrize("cls", [CountsByGroup, CountsOverall])
def test_another_way_of_counting_is_a_convention(cls):
    results = run(cls, "independence", "groups")
    assert not failures(results)
    assert {f.habit for result in results for f in result.findings} == {"step_count"}


@pytest.mark.parametrize(
    ("cls", "check", "words"),
    [
        (BorrowsACount, "independence", "with a gradient on every step"),
        (IgnoresAddedGroups, "groups", "never updated"),
        (ForgetsWhenCopied, "resume", "never stopping"),
    ],
)
def test_a_convention_is_held_to_the_behaviour_that_it_names(cls, check, words):
    assert any(words in message for message in failures(run(cls, check)))


class Wrapper(torch.optim.Optimizer):
    """It inherits its step, has no room for hooks, and cannot be copied."""

    def __init__(self, params, lr=0.1):
        self.inner = Counting(params, lr)
        self.state, self.defaults = self.inner.state, self.inner.defaults
        self.param_groups = self.inner.param_groups

    def step(self, closure=None):
        return self.inner.step(closure)


def test_copying_in_one_case_does_not_break_the_next():
    cls = globals()["Inherits"] = type("Inherits", (Wrapper,), {"__module__": __name__})
    run(cls, "resume")
    assert [result.verdict for result in run(cls, "defaults")] == ["passed"]


class Boxed(torch.Tensor):
    """A tensor that holds another."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    readable = True

    @staticmethod
    def __new__(cls, inner):
        box = torch.Tensor._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)
        box.content = inner
        return box

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        if not cls.readable:
            raise NotImplementedError(f"{func} is not supported")
        return func(*tree_map(lambda x: getattr(x, "content", x), args), **(kwargs or {}))


class Sealed(Boxed):
    readable = False


def keeping(convert):
    class Keeps(Counting):
        def note(self, p):
            self.state[p]["last"] = convert(p.detach().real.clone())

    return Keeps


@pytest.mark.parametrize(
    "convert", [lambda t: t.to(torch.float8_e4m3fn), Boxed], ids=["fp8", "box"]
)
def test_state_in_float8_or_a_subclass_is_read(convert):
    results = run(keeping(convert), "defaults", "groups", "side_effects")
    assert {result.verdict for result in results} == {"passed"}


def full_disk(tensor):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    ("convert", "cause"), [(Sealed, "cannot read a Sealed"), (full_disk, "disk")]
)
def test_a_fault_of_ours_or_of_the_machine_is_no_finding(convert, cause):
    with pytest.raises(HarnessError, match=cause):
        run(keeping(convert), "defaults")
