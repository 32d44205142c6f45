import pytest
import torch
from torch.optim import SGD, Adagrad, Adam

PLAIN = {"dtype": "float64", "axes": {"lr": [0.1]}, "differentiable_options": []}


class Averaging(SGD):
    """Differentiable, unless a subclass spoils one of its parts."""

    def gradient(self, p):
        return p.grad

    def history(self, p):
        return self.state[p].get("average", 0)

    def step(self):
        with torch.set_grad_enabled(self.defaults["differentiable"]):
            for p in self.param_groups[0]["params"]:
                self.state[p]["average"] = average = (self.history(p) + self.gradient(p)) / 2
                p.sub_(0.1 * average.tanh())


def test_passes_adagrad(passes):
    passes("differentiable", Adagrad, dtype="float64")


def test_passes_a_sound_rule(passes):
    passes("differentiable", Averaging, **PLAIN)


def test_the_differentiable_step_is_another(catches, misreading):
    faulty = misreading(SGD, lambda group: {"weight_decay": 0} if group["differentiable"] else {})
    axes = {"lr": [0.1], "weight_decay": [0, 0.3]}
    symptom = "the parameter differs from the ordinary step"
    catches(
        "differentiable",
        faulty,
        symptom,
        only="config",
        dtype="float64",
        axes=axes,
        differentiable_options=[],
    )


def test_a_detached_gradient(catches):
    class Detaches(Averaging):
        def gradient(self, p):
            return p.grad.detach()

    result = catches("differentiable", Detaches, "its derivatives differ", **PLAIN)
    assert {finding.facts["steps derived"] for finding in result.findings} == {1, 3}


def test_detached_state_shows_only_over_several_steps(catches):
    class Truncates(Averaging):
        def history(self, p):
            return torch.as_tensor(super().history(p)).detach()

    catches("differentiable", Truncates, "its derivatives differ", only="gradcheck-3", **PLAIN)


def test_state_that_backward_needs_is_overwritten(catches):
    class InPlace(Averaging):
        def gradient(self, p):
            scale = self.state[p].setdefault("scale", torch.ones_like(p))
            return p.grad * scale.mul_(0.9)

    symptom = "modified by an inplace operation"
    catches("differentiable", InPlace, symptom, only="gradcheck-3", **PLAIN)


@pytest.mark.since("2.7")
def test_an_option_is_cut_from_the_graph(catches, misreading):
    faulty = misreading(SGD, lambda g: {"lr": g["lr"].item()} if torch.is_tensor(g["lr"]) else {})
    catches("differentiable", faulty, "derivatives by options", only="options", dtype="float64")


@pytest.mark.since("2.7")
def test_a_beta_loses_its_derivative_beside_a_number(passes, catches, misreading):
    def both_or_neither(group):
        if all(map(torch.is_tensor, group["betas"])):
            return {}
        return {"betas": tuple(b.item() if torch.is_tensor(b) else b for b in group["betas"])}

    axes = {"lr": [0.1], "betas": [(0.35, 0.6)]}
    passes("differentiable", Adam, dtype="float64", axes=axes)
    faulty, symptom = misreading(Adam, both_or_neither), "derivatives by options differ"
    catches("differentiable", faulty, symptom, only="mixed-betas", dtype="float64", axes=axes)
