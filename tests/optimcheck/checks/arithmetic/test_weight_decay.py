import pytest
from torch.optim import SGD, Adam, AdamW

from optimcheck import COUPLED, DECOUPLED

DIFFERS = "differs from decay done by hand"


@pytest.mark.parametrize("sound", [SGD, Adam, AdamW])
def test_passes(passes, sound):
    passes("weight_decay", sound)


@pytest.mark.parametrize(("cls", "declared"), [(SGD, DECOUPLED), (AdamW, COUPLED)])
def test_the_other_kind_of_decay(catches, cls, declared):
    catches("weight_decay", cls, DIFFERS, only="config", decay=declared)


def test_decoupled_decay_that_leaves_out_lr(catches, misreading):
    faulty = misreading(AdamW, lambda group: {"weight_decay": group["weight_decay"] / group["lr"]})
    catches("weight_decay", faulty, f"the parameter {DIFFERS}", only="config")


def test_decoupled_decay_that_shrinks_a_moment_too(catches):
    class ShrinksItsMoment(AdamW):
        def step(self):
            super().step()
            (group,) = self.param_groups
            for state in self.state.values():
                state["exp_avg"] *= 1 - group["lr"] * group["weight_decay"]

    catches("weight_decay", ShrinksItsMoment, f"state 'exp_avg' {DIFFERS}", only="config")


def test_coupled_decay_that_maximize_negates(catches, misreading):
    def negates_decay(group):
        return {"weight_decay": -group["weight_decay"]} if group["maximize"] else {}

    result = catches("weight_decay", misreading(SGD, negates_decay), DIFFERS)
    assert all(finding.kwargs["maximize"] for finding in result.findings)


def test_no_effect_shows_even_if_the_kind_is_not_declared(catches, misreading):
    faulty = misreading(SGD, lambda group: {"weight_decay": 0})
    catches("weight_decay", faulty, "weight_decay has no effect", decay=None)


def test_a_frozen_parameter_decays(catches):
    class DecaysEverything(AdamW):
        def step(self):
            super().step()
            (group,) = self.param_groups
            for p in group["params"]:
                if p.grad is None:
                    p.detach().mul_(1 - group["lr"] * group["weight_decay"])

    catches("weight_decay", DecaysEverything, "a parameter without a gradient decays")


def test_a_decay_too_small_for_float32_still_has_an_effect(run_check, misreading):
    timid = misreading(AdamW, lambda group: {"lr": 1e-9})
    result = run_check("weight_decay", timid)
    assert "right" in {case.outcome for case in result.cases if "has-effect" in case.label}
    assert not [finding for finding in result.findings if "no effect" in finding.symptom]


@pytest.mark.parametrize(("pull", "verdict"), [(1, "inconclusive"), (-1, "failed")])
def test_a_decay_of_unknown_form_must_pull(unlisted, averaging, pull, verdict):
    class Trusting(averaging):
        def __init__(self, params, lr=0.1, foreach=False, weight_decay=0.0):
            super().__init__(params, lr, foreach, weight_decay=weight_decay)

        def scale(self, p, state, group):
            p.mul_(1 - 0.01 * pull * group["weight_decay"])
            return 1 / (1 + group["weight_decay"])

    assert unlisted("weight_decay", Trusting).verdict == verdict
