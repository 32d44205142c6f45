from dataclasses import replace

import pytest
import torch
from torch.optim import SGD, Adam

from optim_db.optimizers import BY_NAME
from optimcheck import FORLOOP, check_optimizer, fused
from optimcheck.checks.implementations import multi_tensor

WITH_BFLOAT16_STATE = replace(fused(cpu="2.4"), bfloat16_state={"cpu": "2.4"})


def test_passes_adam(passes):
    passes("multi_tensor", Adam, impl="foreach")


def test_an_empty_tensor_at_the_end_loses_the_launch(catches):
    class LosesTheLaunch(SGD):
        def step(self):
            if self.param_groups[0]["params"][-1].numel():
                super().step()

    catches(
        "multi_tensor",
        LosesTheLaunch,
        "differs|missing|no state",
        only="empty-last",
        impl="foreach",
    )


def test_empty_tensors_fill_a_launch(catches):
    class OneLaunch(SGD):
        def step(self):
            for p in self.param_groups[0]["params"][110:]:
                p.grad.zero_()
            super().step()

    catches("multi_tensor", OneLaunch, "differs", only="empty-at-a-boundary", impl="foreach")


@pytest.mark.since("2.4")
def test_bfloat16_state_is_not_stored(catches, passes):
    class Widens(Adam):
        keeps = True

        def step(self):
            narrow = [
                (state, key, state[key])
                for state in self.state.values()
                for key in state
                if state[key].dtype == torch.bfloat16
            ]
            for state, key, tensor in narrow:
                state[key] = tensor.float()
            super().step()
            for state, key, tensor in narrow:
                state[key] = tensor.copy_(state[key]) if self.keeps else tensor

    class Loses(Widens):
        keeps = False

    passes("multi_tensor", Widens, impl="fused")
    catches("multi_tensor", Loses, "bfloat16 state differs", only="bfloat16-state", impl="fused")
    passes("multi_tensor", Widens, impl="fused", impls=[FORLOOP, WITH_BFLOAT16_STATE])


@pytest.mark.since("2.4")
def test_bfloat16_state_may_be_rejected_unless_the_impl_declares_it(catches, passes):
    class Rejects(Adam):
        def step(self):
            if any(state["exp_avg"].dtype == torch.bfloat16 for state in self.state.values()):
                raise RuntimeError("exp_avg must be float32")
            super().step()

    passes("multi_tensor", Rejects, impl="fused")
    impls, symptom = [FORLOOP, WITH_BFLOAT16_STATE], "the step rejected bfloat16 state"
    catches("multi_tensor", Rejects, symptom, only="bfloat16-state", impl="fused", impls=impls)


@pytest.mark.parametrize(
    ("name", "device", "build", "expected"),
    [
        ("Adam", "cuda:1", "2.15.0", True),
        ("AdamW", "cuda", "2.16.0+cu132", True),
        ("AdamW", "cuda", "2.11.0", False),
        ("AdamW", "cpu", "2.16.0", False),
        ("SGD", "cuda", "2.16.0", False),
    ],
)
def test_where_torch_must_accept_bfloat16_state(name, device, build, expected):
    assert BY_NAME[name].impl("fused").supports_bfloat16_state(device, build) == expected


class Wraps(SGD):
    """Leaves out each element whose index does not fit in 12 bits."""

    def step(self):
        for p in self.param_groups[0]["params"]:
            p.grad.view(-1)[2**12 :] = 0
        super().step()


@pytest.fixture
def long_cases(entry_for, monkeypatch):
    """Runs the full profile, with long tensors of a few thousand elements."""
    for name, value in {"CHUNK": 256, "BLOCKS": (32, 16), "LARGEST_INDEX": 2**12}.items():
        monkeypatch.setattr(multi_tensor, name, value)
    cell = {"checks": ["multi_tensor"], "impls": ["foreach"], "devices": ["cpu"]}
    return lambda cls: check_optimizer(entry_for(cls), profile="full", **cell)


def test_an_index_that_overflows(long_cases):
    assert {result.verdict for result in long_cases(SGD)} == {"passed"}
    failed = {finding.label for result in long_cases(Wraps) for finding in result.findings}
    assert failed == {"split", "beyond-32-bits"}


def test_a_tensor_that_does_not_fit_is_said_not_to_have_run(long_cases, monkeypatch):
    monkeypatch.setattr(multi_tensor.devices, "spare_memory", lambda *_: 0)
    skipped = [case for result in long_cases(Wraps) for case in result.skipped_cases]
    assert {case.label for case in skipped} == {"split", "beyond-32-bits"}
    assert all("too little memory" in case.reason for case in skipped)
