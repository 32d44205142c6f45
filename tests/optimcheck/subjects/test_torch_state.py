import warnings

import pytest
import torch
from torch.optim import SGD
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from optimcheck.subjects.host.torch_state import isolated

#: How to read each switch, and how to turn it.
SWITCHES = {
    "default dtype": (torch.get_default_dtype, lambda: torch.set_default_dtype(torch.float64)),
    "default device": (lambda: torch.ones(1).device, lambda: torch.set_default_device("meta")),
    "grad mode": (torch.is_grad_enabled, lambda: torch.set_grad_enabled(False)),
    "threads": (torch.get_num_threads, lambda: torch.set_num_threads(torch.get_num_threads() + 1)),
    "anomaly mode": (torch.is_anomaly_enabled, lambda: torch.set_anomaly_enabled(True)),
    "matmul precision": (
        torch.get_float32_matmul_precision,
        lambda: torch.set_float32_matmul_precision("medium"),
    ),
    "denormals": (lambda: (torch.tensor(1e-38) / 4).item(), lambda: torch.set_flush_denormal(True)),
    "determinism": (
        torch.get_deterministic_debug_mode,
        lambda: torch.set_deterministic_debug_mode("error"),
    ),
    "random state": (lambda: torch.get_rng_state().tolist(), lambda: torch.rand(1)),
    "warning filters": (lambda: list(warnings.filters), lambda: warnings.simplefilter("error")),
}


@pytest.mark.parametrize("name", SWITCHES)
def test_a_switch_is_put_back_even_after_a_crash(name):
    read, turn = SWITCHES[name]
    before = read()
    with pytest.raises(ZeroDivisionError), isolated():
        turn()
        inside = read()
        raise ZeroDivisionError
    assert inside != before
    assert read() == before


@pytest.mark.parametrize(
    "register", [register_optimizer_step_pre_hook, register_optimizer_step_post_hook]
)
def test_global_hooks_from_inside_go_and_those_from_outside_stay(register):
    calls = []
    with register(lambda *_: calls.append("outside")):
        with isolated():
            register(lambda *_: calls.append("inside"))
        SGD([torch.zeros(1)], lr=0.1).step()
    assert calls == ["outside"]


def test_uninitialised_memory_reads_as_nan():
    with isolated():
        assert torch.empty(8).isnan().all()


def test_an_optimizer_that_turns_a_switch_does_not_reach_the_next_cell(run_check):
    class Meddles(SGD):
        def step(self):
            torch.set_float32_matmul_precision("medium")
            super().step()

    before = torch.get_float32_matmul_precision()
    assert run_check("maximize", Meddles).verdict == "passed"
    assert torch.get_float32_matmul_precision() == before != "medium"
