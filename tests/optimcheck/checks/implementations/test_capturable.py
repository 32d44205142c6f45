import pytest
import torch
from torch.optim import Adam

from optimcheck.judging.laws import Asserts
from optimcheck.judging.outcome import Outcome
from optimcheck.subjects.modes.graphed import Graphed

WRONG_PARAMETER = "the parameter differs from the reference"


def when_capturable(change):
    return lambda group: change(group) if group["capturable"] else {}


def test_passes_adam_and_says_that_it_emulated(passes):
    assert passes("capturable", Adam, impl="foreach", tensor_options={}).emulated


def test_a_fault_in_the_capturable_path_alone(catches, passes, misreading):
    faulty = misreading(Adam, when_capturable(lambda group: {"eps": group["eps"] * 1.01}))
    passes("reference", faulty, impl="foreach")
    catches("capturable", faulty, WRONG_PARAMETER, impl="foreach")


def test_a_tensor_lr_is_read_once(catches, misreading):
    def caches_the_item(group):
        lr = group["lr"]
        return {"lr": group.setdefault("item", lr.item())} if torch.is_tensor(lr) else {}

    faulty = misreading(Adam, caches_the_item)
    symptom = f"{WRONG_PARAMETER}|reads a number"
    catches("capturable", faulty, symptom, only="tensors|reads-lr", impl="foreach")


def test_an_lr_of_zero_is_raised(catches, misreading):
    def raises_zero(group):
        return {} if torch.is_tensor(group["lr"]) else {"lr": group["lr"] or 1e-6}

    faulty = misreading(Adam, when_capturable(raises_zero))
    catches("capturable", faulty, WRONG_PARAMETER, only="lr-zero", impl="foreach")


def test_a_beta_near_one_is_capped(catches, misreading):
    def caps(group):
        near_one = isinstance(group["betas"][1], float) and group["betas"][1] > 0.999
        return {"betas": (group["betas"][0], 0.999)} if near_one else {}

    faulty = misreading(Adam, when_capturable(caps))
    catches("capturable", faulty, "state 'exp_avg_sq' differs", only="edge", impl="foreach")


def test_a_step_that_waits_for_the_gpu(catches):
    class Peeks(Adam):
        def step(self):
            self.norms = [p.grad.norm().item() for p in self.param_groups[0]["params"]]
            super().step()

    catches("capturable", Peeks, "reads a number from the GPU", only="reads", impl="foreach")


def test_cuda_also_replays_graphs(scenarios_on, monkeypatch):
    monkeypatch.setattr(Asserts, "judge", lambda *_: Outcome())  # it reads nothing from the GPU
    on_cpu, on_cuda = scenarios_on("cpu", "capturable"), scenarios_on("cuda", "capturable")
    graphed = {label: scenario for label, scenario in on_cuda.items() if scenario.mode == Graphed()}
    assert graphed.keys() == on_cuda.keys() - on_cpu.keys()
    assert not any(scenario.emulated for scenario in on_cuda.values())
    # A graph replays the numbers that it recorded, so only a tensor may change between steps.
    changes = {(s.has_tensor_options, len(s.events) > len(s.steps)) for s in graphed.values()}
    assert changes == {(False, False), (True, True)}


@pytest.mark.since("2.3")
def test_a_captured_step_count_stays_on_the_cpu(catches):
    class Misplaces(Adam):
        def step(self):
            super().step()
            for state in self.state.values():
                state["step"] = torch.tensor(state["step"].item(), dtype=torch.float32)

    catches("capturable", Misplaces, "AssertionError: If capturable")


@pytest.mark.since("2.10")
def test_only_the_constructor_makes_scalars_of_vectors(catches):
    class Trusts(Adam):
        def step(self):
            assert not any(torch.as_tensor(group["betas"][0]).ndim for group in self.param_groups)
            super().step()

    catches("capturable", Trusts, "AssertionError", only="vectors-on-a-group", impl="foreach")
