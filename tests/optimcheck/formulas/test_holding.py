"""What a claim makes of a class, and how a departure is told."""

import pytest
import torch

from optim_db import BadInput
from optim_db.algorithms.claim import Declared
from optimcheck import check_optimizer
from optimcheck.formulas.holding import claim_of
from optimcheck.inference.probing import infer


class Plain(torch.optim.Optimizer):
    """A sound AdamW, each line of which a subclass can replace."""

    def __init__(self, params, lr=1e-3, betas=(0.9, 0.999), eps=1e-8, weight_decay=0.0):
        defaults = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, defaults)

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                grad, state = self.gradient(p, group), self.state[p]
                if not state:
                    state.update(step=0, first=torch.zeros_like(p), second=torch.zeros_like(p))
                t, (beta1, beta2) = self.count(state), group["betas"]
                m = self.average(state["first"], grad, beta1, group) / (1 - beta1**t)
                v = state["second"].lerp_(grad * grad, 1 - beta2) / (1 - beta2**t)
                self.move(p, m / self.root(v, group), group)

    def gradient(self, p, group):
        return p.grad

    def count(self, state):
        state["step"] += 1
        return state["step"]

    def average(self, old, grad, beta, group):
        return old.lerp_(grad, 1 - beta)

    def root(self, v, group):
        return v.sqrt() + group["eps"]

    def move(self, p, update, group):
        p.sub_(update + group["weight_decay"] * p, alpha=group["lr"])


def named(name, base=Plain, **methods):
    return type(name, (base,), methods)


STUCK = {"count": lambda self, state: 1}
EPS_UNDER_ROOT = {"root": lambda self, v, group: (v + group["eps"]).sqrt()}
#: No small edit of any rule does this.
WAVY = {"root": lambda self, v, group: 2 + v.sqrt().sin()}


def claim(cls, declared=None):
    return claim_of(infer(cls, {}).entry, "mine:It", declared)


def failing(cls, declared=None):
    return [found for found in claim(cls, declared).departures if not found.doubt]


def results(cls, *checks):
    return check_optimizer(cls, checks=checks or ["reference"], dtypes=["float32"], devices=["cpu"])


def findings(cls, *checks):
    return [finding for result in results(cls, *checks) for finding in result.findings]


def test_a_sound_namesake_is_held_in_each_check_of_the_reference():
    own = results(named("AdamW"), "reference", "schedule", "extremes", "programs", "regimes")
    assert {result.verdict for result in own} == {"passed"}
    assert all(any(case.label.startswith("formula-") for case in r.cases) for r in own)


def l2_move(self, p, update, group):
    p.sub_(update, alpha=group["lr"])


SLIPS = {
    "t -> 1": STUCK,
    "-> param": {"move": lambda self, p, update, group: Plain.move(self, p, 0 * update, group)},
    "np.sqrt(v_hat) + eps -> np.sqrt(v_hat + eps)": EPS_UNDER_ROOT,
    "decay = 'l2'": {
        "gradient": lambda self, p, group: p.grad + group["weight_decay"] * p,
        "move": l2_move,
    },
    "(1 - beta2) * grad": {
        "average": lambda self, old, grad, beta, group: old.mul_(beta).add_(
            grad, alpha=1 - group["betas"][1]
        )
    },
    "if grad.ndim == 4 else": {
        "move": lambda self, p, update, group: Plain.move(
            self, p, -update if p.ndim == 4 else update, group
        )
    },
}


@pytest.mark.parametrize("edit", SLIPS)
def test_a_slip_is_named(edit):
    (found,) = failing(named("AdamW", **SLIPS[edit]))
    assert edit in found.symptom


def test_a_departure_fails_with_both_lines_and_the_line_that_accepts_it():
    (finding,) = findings(named("AdamW", **EPS_UNDER_ROOT))
    _, right, computed, _, accept = finding.message.splitlines()
    assert finding.code == "departs"
    assert "(np.sqrt(v_hat) + eps)" in right
    assert "np.sqrt(v_hat + eps)" in computed
    assert 'is = "AdamW", except = ["np.sqrt(v_hat) + eps -> np.sqrt(v_hat + eps)"]' in accept


def test_with_no_edit_the_first_step_and_quantity_are_given():
    (found,) = failing(named("AdamW", **WAVY))
    assert "The first to differ is the update, at step 1" in found.details


def test_a_relative_fails_only_if_it_is_a_slip_away():
    assert failing(named("SkippingAdamW", **STUCK))
    own_rule = claim(named("WavyAdamW", **WAVY))
    assert own_rule.words.startswith("not judged")
    assert not own_rule.departures


def test_a_class_that_claims_nothing_is_never_failed_for_a_departure():
    def late_decay(self, p, update, group):
        p.sub_(update, alpha=group["lr"]).mul_(1 - group["lr"] * group["weight_decay"] ** 2)

    (result,) = results(named("Mine", move=late_decay))
    assert result.verdict != "failed"
    assert failing(named("AdamW", move=late_decay))


def test_a_namesake_is_held_where_the_trials_do_not_look():
    def move(self, p, update, group):
        Plain.move(self, p, update * (1 + (p.numel() > 5000)), group)

    assert [finding.label for finding in findings(named("AdamW", move=move))] == [
        "formula-threaded"
    ]


def test_an_accepted_departure_passes_and_a_second_slip_does_not():
    declared = Declared("AdamW", ["t -> 1"])
    assert not claim(named("AdamW", **STUCK), declared).departures
    (found,) = failing(named("AdamW", **STUCK, **EPS_UNDER_ROOT), declared)
    assert found.symptom.endswith("AdamW: np.sqrt(v_hat) + eps -> np.sqrt(v_hat + eps)")
    assert 'except = ["t -> 1", "np.sqrt' in found.details


def test_a_departure_that_is_accepted_and_mended_fails():
    assert failing(named("AdamW"), Declared("AdamW", ["t -> 1"]))


def test_a_class_may_disclaim_its_name():
    assert claim(named("AdamW", **WAVY), Declared(None)).words.startswith("not judged")


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        (Declared("AdamWW"), "AdamW"),
        (Declared("AdamW", ["x + y -> x"]), "has no expression 'x \\+ y'"),
        (Declared("AdamW", ["t"]), "neither"),
        (Declared("AdamW", ["decy = 'l2'"]), "decay"),
    ],
)
def test_a_bad_declaration_is_refused(declared, words):
    with pytest.raises(BadInput, match=words):
        claim(named("AdamW"), declared)


class Flagged(Plain):
    def __init__(self, params, lr=1e-3, betas=(0.9, 0.99), eps=1e-8, caution=False, foreach=False):
        options = {"lr": lr, "betas": betas, "eps": eps, "caution": caution, "foreach": foreach}
        torch.optim.Optimizer.__init__(self, params, options)

    def mask(self, update, grad):
        return (update * grad > 0).to(grad)

    def move(self, p, update, group):
        mask = self.mask(update, p.grad) if group["caution"] else torch.ones_like(p)
        p.sub_(update * mask / mask.mean().clamp(min=1e-3), alpha=group["lr"])


def test_a_flag_for_a_modifier_is_judged():
    assert not claim(named("Adam", Flagged)).departures
    (found,) = failing(named("Adam", Flagged, mask=lambda self, u, g: (u * g < 0).to(g)))
    assert found.scenario.options["caution"]


def test_a_slip_in_one_implementation_is_named_and_cannot_be_accepted():
    def root(self, v, group):
        return (v + group["eps"]).sqrt() if group["foreach"] else v.sqrt() + group["eps"]

    by_impl = {result.impl: result for result in results(named("Adam", Flagged, root=root))}
    assert by_impl["forloop"].verdict == "passed"
    (message,) = (f.message for f in by_impl["foreach"].findings if f.code == "departs")
    assert "np.sqrt(v_hat + eps)" in message
    assert "pyproject.toml" not in message


def test_an_option_that_is_not_understood_leaves_a_misfit_inconclusive():
    class AdamW(Plain):
        def __init__(self, params, lr=1e-3, betas=(0.9, 0.999), eps=1e-8, ripple=0.5):
            super().__init__(params, lr, betas, eps)
            self.ripple = ripple

        def root(self, v, group):
            return 1 + self.ripple + v.sqrt().sin()

    (result,) = results(AdamW)
    assert result.verdict == "inconclusive"
    assert "ripple" in result.reason


def test_mixing_parameters_up_hides_no_other_slip():
    def gradient(self, p, group):
        return p.grad + sum(other.grad.sum() for other in group["params"] if other is not p)

    def move(self, p, update, group):
        p.sub_(update, alpha=group["lr"]).mul_(1 - group["lr"] * group["weight_decay"])

    mixed, decay = failing(named("AdamW", gradient=gradient, move=move))
    assert "with more than one parameter" in mixed.symptom
    assert "decay = 'after'" in decay.symptom
    assert len(failing(named("AdamW", gradient=gradient))) == 1
