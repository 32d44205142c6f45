"""Each dimension shows a fault that needs it, and the finding says what it needs."""

import pytest
import torch
from torch.optim import SGD, Adam

from optimcheck import check_optimizer


class SixteenBitCount(Adam):
    def step(self):
        super().step()
        for state in self.state.values():
            state["step"] %= 2**16


class CountsInItsDtype(Adam):
    """Its count stalls at 256 in bfloat16, and at 2,048 in float16."""

    def step(self):
        super().step()
        for p, state in self.state.items():
            state["step"].copy_(state["step"].to(p.real.dtype))


class MisreadsInACrowd(Adam):
    def step(self):
        crowded = [group for group in self.param_groups if len(group["params"]) > 8]
        for group in crowded:
            group["lr"] = group["lr"] * 2
        super().step()
        for group in crowded:
            group["lr"] = group["lr"] / 2


class CountsItsOwnWay(Adam):
    """Its foreach path loads a count one ahead if forloop saved it."""

    def load_state_dict(self, saved):
        super().load_state_dict(saved)
        for state in self.state.values() if self.param_groups[0].get("by_forloop") else ():
            state["step"] += bool(self.param_groups[0]["foreach"])

    def step(self):
        self.param_groups[0]["by_forloop"] = self.param_groups[0]["foreach"] is False
        super().step()


class LoadsInMemoryOrder(Adam):
    def load_state_dict(self, saved):
        super().load_state_dict(saved)
        for p, state in self.state.items():
            if state["exp_avg"].is_contiguous() and p.ndim == 2 and p.T.is_contiguous():
                state["exp_avg"] = state["exp_avg"].as_strided(p.shape, p.stride())


class LoadsOneGroup(Adam):
    def load_state_dict(self, saved):
        super().load_state_dict(saved)
        for p in (p for group in self.param_groups[1:] for p in group["params"]):
            self.state.pop(p, None)


class SkipsAnLrOfZero(Adam):
    def step(self):
        if self.param_groups[0]["lr"]:
            super().step()


class ReadsASchedulersKey(Adam):
    def step(self):
        for group in self.param_groups:
            group["lr"] = group.get("initial_lr", group["lr"])
        super().step()


class SchedulesOneGroup(SGD):
    def step(self):
        for group in self.param_groups[1:]:
            group["lr"] = group.setdefault("first", float(group["lr"]))
        super().step()


class AssumesContiguousGradients(SGD):
    def step(self):
        for p in (p for group in self.param_groups for p in group["params"]):
            if p.grad is not None and not p.grad.is_sparse:
                p.grad = p.grad.as_strided(p.shape, torch.empty(p.shape).stride())
        super().step()


class SkipsAConvolutionOfALaterGroup(SGD):
    def step(self):
        for p in (p for group in self.param_groups[1:] for p in group["params"] if p.ndim == 4):
            p.grad = None
        super().step()


class SkipsLargeHalfTensors(Adam):
    def step(self):
        for p in (p for group in self.param_groups for p in group["params"]):
            if p.dtype == torch.bfloat16 and p.numel() > 2000:
                p.grad = None
        super().step()


@pytest.mark.parametrize(
    ("faulty", "needs"),
    [
        (SixteenBitCount, ["step count"]),
        (CountsInItsDtype, ["step count"]),
        (MisreadsInACrowd, ["many tensors"]),
        (CountsItsOwnWay, ["resumed by"]),
        (LoadsInMemoryOrder, ["resumed by"]),
        (LoadsOneGroup, ["resumed by"]),
        (SkipsAnLrOfZero, ["lr set to"]),
        (ReadsASchedulersKey, ["scheduler"]),
        (SchedulesOneGroup, []),
        (AssumesContiguousGradients, ["layout"]),
        (SkipsAConvolutionOfALaterGroup, ["first parameter"]),
        (SkipsLargeHalfTensors, ["a large tensor"]),
    ],
)
def test_a_fault_is_found_and_cut_down(entry_for, faulty, needs):
    results = check_optimizer(entry_for(faulty), checks=["programs"], devices=["cpu"])
    findings = [f for result in results for f in result.findings if not f.known]
    assert any({*needs} <= {*finding.needs} for finding in findings)
