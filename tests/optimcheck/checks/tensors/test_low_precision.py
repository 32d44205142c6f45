from dataclasses import replace

import pytest
import torch

from optimcheck import OptimizerInfo, Quantised, check_optimizer
from optimcheck.inference.probing import infer
from optimcheck.tools.init.proposing import propose

FROM_SIZE = 300


class Momentum8bit(torch.optim.Optimizer):
    """SGD whose momentum, in a large tensor, is one byte an element and one scale a block."""

    def __init__(self, params, lr=0.1, momentum=0.9, min_size=FROM_SIZE):
        super().__init__(params, {"lr": lr, "momentum": momentum, "min_size": min_size})

    @torch.no_grad()
    def step(self, closure=None):
        loss = closure and torch.enable_grad()(closure)()
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                state = self.state[p]
                buffer = group["momentum"] * self.read(state) + p.grad
                if p.numel() >= group["min_size"]:
                    buffer = self.quantise(buffer, state)
                else:
                    state["buffer"] = buffer
                p.sub_(buffer, alpha=group["lr"])
        return loss

    def read(self, state):
        if "scales" not in state:
            return state.get("buffer", 0)
        return state["table"][state["buffer"].long()] * state["scales"]

    def quantise(self, buffer, state):
        state["table"] = torch.linspace(-1, 1, 256, dtype=buffer.dtype)
        state["scales"] = buffer.abs().max().clamp(min=1e-6).reshape(1)
        state["buffer"] = ((buffer / state["scales"] + 1) * 127.5).round().clamp(0, 255).byte()
        return buffer

    def load_state_dict(self, state_dict):
        super().load_state_dict(state_dict)
        for state in (state for state in self.state.values() if "scales" in state):
            state["buffer"] = state["buffer"].byte()


class QuantiserRaises(Momentum8bit):
    def quantise(self, buffer, state):
        raise RuntimeError("no kernel")


class NeverQuantises(Momentum8bit):
    def quantise(self, buffer, state):
        state["buffer"] = buffer
        return buffer


class StepsTwiceAsFar(Momentum8bit):
    def quantise(self, buffer, state):
        return 2 * super().quantise(buffer, state)


class DecodesHalf(Momentum8bit):
    def read(self, state):
        return super().read(state) / (2 if "scales" in state else 1)


class LosesItsScales(Momentum8bit):
    def load_state_dict(self, state_dict):
        super().load_state_dict(state_dict)
        for state in (state for state in self.state.values() if "scales" in state):
            state["scales"] = torch.ones(1)


def failing(entry, *checks, dtype="float32"):
    results = check_optimizer(entry, checks=checks, dtypes=[dtype], devices=["cpu"])
    assert all(result.cases for result in results)
    faults = (f for r in results for f in r.findings if f.kind != "convention" and not f.known)
    return {(fault.label, fault.symptom) for fault in faults}


@pytest.fixture(scope="module")
def drafted():
    """The entry that `init` drafts for the sound class, aimed at any class."""
    entry = propose(infer(Momentum8bit, {})).entry
    return lambda cls: replace(entry, target=cls)


def test_the_draft_says_where_quantising_starts_and_how_state_decodes(drafted):
    entry = drafted(Momentum8bit)
    assert entry.reference
    assert (entry.quantised.from_size, [*entry.quantised.off]) == (FROM_SIZE, ["min_size"])
    assert entry.quantised.decode["buffer"].keywords == {"table": "table", "scales": "scales"}
    assert failing(entry, "low_precision", "reference", "resume", "layout") == set()


@pytest.mark.parametrize(
    ("cls", "check", "label", "symptom"),
    [
        (QuantiserRaises, "low_precision", "reached", "no kernel"),
        (NeverQuantises, "low_precision", "reached", "no state is quantised"),
        (StepsTwiceAsFar, "low_precision", "first-step", "differs from the unquantised step"),
        (DecodesHalf, "reference", "-at-", "differs from the reference"),
        (LosesItsScales, "resume", "-at-", "differs from never stopping"),
    ],
)
def test_a_fault_of_the_quantised_path(drafted, cls, check, label, symptom):
    faults = failing(drafted(cls), check)
    assert any(label in found for found, _ in faults)
    assert all(symptom in words for _, words in faults)


@pytest.mark.parametrize(("cls", "red"), [(Momentum8bit, False), (StepsTwiceAsFar, True)])
def test_with_no_switch_the_twin_is_the_same_values_in_small_tensors(cls, red):
    quantised = Quantised(from_size=FROM_SIZE)
    entry = OptimizerInfo(cls, shapes=[(20, 20)], quantised=quantised)
    assert bool(failing(entry, "low_precision")) == red


class RoundsAtRandom(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1, weight_decay=0.0):
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                exact = self.decayed(p, 1 - group["lr"] * group["weight_decay"])
                exact = exact - group["lr"] * p.grad.float()
                p.copy_(self.rounded(exact) if p.dtype == torch.bfloat16 else exact)

    def decayed(self, p, kept):
        return p.float() * kept

    def rounded(self, exact):
        bits = exact.view(torch.int32)
        return ((bits + self.noise(bits)) & -(1 << 16)).view(torch.float32)

    def noise(self, bits):
        return torch.randint_like(bits, 1 << 16)


class Truncates(RoundsAtRandom):
    def noise(self, bits):
        return 0 * super().noise(bits)


class ThenRoundsToNearest(RoundsAtRandom):
    def rounded(self, exact):
        super().rounded(exact)
        return exact


class DecaysInHalfPrecision(RoundsAtRandom):
    def decayed(self, p, kept):
        return (p * kept).float()


@pytest.mark.parametrize(
    ("cls", "labels"),
    [
        (RoundsAtRandom, set()),
        (Truncates, {"small-updates-0", "small-decay-0"}),
        (ThenRoundsToNearest, {"small-updates-0", "small-decay-0"}),
        (DecaysInHalfPrecision, {"small-decay-0"}),
    ],
)
def test_small_updates_must_add_up_with_no_entry(cls, labels):
    assert {label for label, _ in failing(cls, "low_precision", dtype="bfloat16")} == labels


@pytest.mark.parametrize(("cls", "stalled"), [(torch.optim.Adam, 1), (torch.optim.SGD, 0)])
def test_a_stall_in_plain_half_precision_is_advice_and_no_verdict(run_check, cls, stalled):
    result = run_check("low_precision", cls, dtype="bfloat16")
    assert (result.verdict, result.cases, result.findings) == ("skipped", [], [])
    assert sum("'exp_avg_sq' never decays" in advice for advice in result.advice) == stalled
