import pytest
import torch
from torch.optim import SGD, Adam

DIFFERS = "differs from the parameter alone"


def stepped(optimizer):
    return [p for p in optimizer.param_groups[0]["params"] if p.grad is not None]


def test_passes_adam(passes):
    passes("independence", Adam)


def test_one_step_count_for_all(catches):
    class SharesItsCount(Adam):
        def step(self):
            super().step()
            for p in stepped(self):
                self.state[p]["step"].fill_(max(state["step"] for state in self.state.values()))

    catches("independence", SharesItsCount, f"state 'step' {DIFFERS}", only="missing|late")


def test_a_missing_gradient_ends_the_loop(catches, misreading):
    def stops_early(group):
        missing = [i for i, p in enumerate(group["params"]) if p.grad is None]
        return {"params": group["params"][: min(missing, default=None)]}

    catches("independence", misreading(SGD, stops_early), DIFFERS, only="missing")


def test_state_is_made_only_once(catches):
    class InitialisesOnce(SGD):
        def step(self):
            if not self.state:
                self.counts = dict.fromkeys(stepped(self), 0)
            for p in stepped(self):
                self.counts[p] += 1
            super().step()

    catches("independence", InitialisesOnce, "KeyError", only="late")


def test_a_crash_when_nothing_has_a_gradient(catches):
    class AsksTheFirst(SGD):
        def step(self):
            self.device = stepped(self)[0].device
            super().step()

    catches("independence", AsksTheFirst, "IndexError", only="none|missing|late")


@pytest.mark.parametrize("which", [0, -1])
def test_eps_comes_from_a_neighbours_dtype(catches, misreading, which):
    def shares_eps(group):
        return {"eps": group["eps"] + torch.finfo(group["params"][which].dtype).eps}

    catches("independence", misreading(Adam, shares_eps), DIFFERS, only="dtypes")


def test_an_empty_parameter_ends_the_step(catches):
    class GivesUp(SGD):
        def step(self):
            if all(p.numel() for p in stepped(self)):
                super().step()

    catches("independence", GivesUp, "is missing", only="empty")


def test_cuda_gets_parameters_split_over_devices(scenarios_on):
    on_cuda = scenarios_on("cuda", "independence")
    assert on_cuda.keys() - scenarios_on("cpu", "independence") == {"devices"}
    assert [p.device for p in on_cuda["devices"].params] == ["cuda", "cpu", "cuda"]


def test_with_no_reference_each_config_is_tried(unlisted, averaging):
    class Faulty(averaging):
        def __init__(self, params, lr=0.1, foreach=False, weight_decay=0.0, decoupled=False):
            super().__init__(params, lr, foreach, weight_decay=weight_decay, decoupled=decoupled)

        def scale(self, p, state, group):
            return 1 + (group["decoupled"] and p is not group["params"][0])

    assert unlisted("independence", averaging).verdict == "passed"
    assert unlisted("independence", Faulty).verdict == "failed"
