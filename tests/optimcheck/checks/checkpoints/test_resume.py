"""Classes that get as far as being pickled are defined at the top level."""

import copy

import pytest
import torch
from torch.optim import SGD, Adam, Adamax

from optimcheck import OptimizerInfo, check_optimizer

DIFFERS = "differs from never stopping"


class Copying(Adam):
    """torch shares the tensors that it loads, which is a known defect. This does not."""

    def load_state_dict(self, saved):
        super().load_state_dict(copy.deepcopy(saved))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_passes(passes, dtype):
    passes("resume", Copying, dtype=dtype, known_defects=False)


def test_loaded_state_is_shared_with_its_source(catches):
    catches("resume", Sharing, DIFFERS, only="state_dict", known_defects=False, newer_keys=[])


class Sharing(Adam):
    def load_state_dict(self, saved):
        super().load_state_dict(saved)
        for index, p in enumerate(self.param_groups[0]["params"]):
            self.state[p].update(saved["state"].get(index, {}))


class RestartsItsCount(Copying):
    def load_state_dict(self, saved):
        super().load_state_dict(saved)
        for state in self.state.values():
            state["step"].zero_()


class KeepsItsOwnLr(Copying):
    def load_state_dict(self, saved):
        lr = self.param_groups[0]["lr"]
        super().load_state_dict(saved)
        self.param_groups[0]["lr"] = lr


class OneUlpOff(Copying):
    def load_state_dict(self, saved):
        super().load_state_dict(saved)
        for state in self.state.values():
            state["exp_avg"].nextafter_(torch.zeros(()))


class NeedsState(Copying):
    def load_state_dict(self, saved):
        self.count = saved["state"][0]["step"]
        super().load_state_dict(saved)


class LosesAnAttribute(Copying):
    def __init__(self, params, **options):
        super().__init__(params, **options)
        self.calls = 0

    def step(self):
        self.calls += 1
        super().step()


@pytest.mark.parametrize(
    ("faulty", "symptom", "only"),
    [
        (RestartsItsCount, f"state 'step' {DIFFERS}", "file|old-file|added|state_dict"),
        (KeepsItsOwnLr, f"the parameter {DIFFERS}", "file|state_dict"),
        (OneUlpOff, f"state 'exp_avg' {DIFFERS}", "file|added|state_dict"),
        (NeedsState, "KeyError", "unstepped|old-keys"),
        (LosesAnAttribute, "no attribute 'calls'", "deepcopy|pickling"),
    ],
)
def test_catches(catches, faulty, symptom, only):
    catches("resume", faulty, symptom, only=only, known_defects=False)


class KeepsAFloat32Copy(SGD):
    """`load_state_dict` casts the copy to the parameter's dtype."""

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for p in group["params"]:
            master = self.state[p].get("master", p).float() - group["lr"] * p.grad.float()
            self.state[p]["master"] = master
            p.copy_(master)


def test_float32_state_is_cast_to_half_precision(catches):
    catches("resume", KeepsAFloat32Copy, f"state 'master' {DIFFERS}", dtype="bfloat16")


def test_cuda_also_resumes_on_the_cpu(scenarios_on):
    on_cuda = scenarios_on("cuda", "resume")
    assert "to-cpu-0" not in scenarios_on("cpu", "resume")
    assert "cpu" in [getattr(event, "device", None) for event in on_cuda["to-cpu-0"].events]


class Guesses(SGD):
    def __setstate__(self, state):
        for group in state["param_groups"]:
            group.setdefault("nesterov", True)
        super().__setstate__(state)


def test_an_old_checkpoint_turns_an_option_on(catches):
    catches("resume", Guesses, "does not restore nesterov", only="old-keys")


class Careless(Adamax):
    def __setstate__(self, state):
        for own in state["state"].values():
            own["step"] = torch.as_tensor(own["step"] * 1.0)
        super().__setstate__(state)


def test_an_old_step_count_takes_the_default_dtype(catches):
    catches("resume", Careless, "state 'step' differs", only="old-file")


class Forgets(Adam):
    def load_state_dict(self, saved):
        super().load_state_dict(saved)
        for p in (p for group in self.param_groups[1:] for p in group["params"]):
            self.state.pop(p, None)


class Wrapper(torch.optim.Optimizer):
    """It never calls the base constructor, so it has no room for hooks."""

    def __init__(self, params, **options):
        self.inner = SGD(params, **options)
        self.defaults, self.state = self.inner.defaults, self.inner.state
        self.param_groups = self.inner.param_groups

    def step(self):
        self.inner.step()


def test_copying_an_optimizer_leaves_no_trace_in_later_cases():
    entry = OptimizerInfo(Wrapper, defaults={"lr": 1e-3}, axes={"lr": [0.1]}, step_count=None)
    check_optimizer(entry, checks=["resume"], dtypes=["float32"])
    (result,) = check_optimizer(entry, checks=["layout"], dtypes=["float32"], devices=["cpu"])
    assert result.verdict == "passed"
