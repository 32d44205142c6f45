import inspect
from functools import partial

import numpy as np
import pytest
import torch
from torch.optim import LBFGS, SGD, Adagrad, Adam

WRONG_PARAMETER = "the parameter differs from the reference"
every_impl = pytest.mark.parametrize("impl", ["forloop", "foreach", "fused"])
#: Few configs, for faults that another case must find.
TWO_CONFIGS = {"lr": [0.1], "eps": [1e-2], "amsgrad": [False, True]}


class TextbookAdam(Adam):
    """It ignores the switches, so a fault in it is in every implementation."""

    def denominator(self, second_moment, eps):
        return second_moment.sqrt() + eps

    def average(self, moment, value, beta):
        return moment.mul_(beta).add_(value, alpha=1 - beta)

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        beta1, beta2 = group["betas"]
        for p in group["params"]:
            state = self.state[p]
            if not state:
                state.update(step=0, exp_avg=torch.zeros_like(p), exp_avg_sq=torch.zeros_like(p))
            t = state["step"] = state["step"] + 1
            m = self.average(state["exp_avg"], p.grad, beta1) / (1 - beta1**t)
            v = self.average(state["exp_avg_sq"], p.grad**2, beta2) / (1 - beta2**t)
            p -= group["lr"] * m / self.denominator(v, group["eps"])


TEXTBOOK_AXES = {"lr": [0.1, 0.25], "betas": [(0.85, 0.95), (0.35, 0.6)], "eps": [1e-2, 0.2]}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_passes_another_order_of_operations(passes, dtype):
    passes("reference", TextbookAdam, dtype=dtype, axes=TEXTBOOK_AXES)


@every_impl
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_passes_adam(passes, impl, dtype):
    passes("reference", Adam, impl=impl, dtype=dtype)


@every_impl
@pytest.mark.parametrize("error", [1e-5, -1e-5])
def test_lr_off_by_1e_5_in_float32(catches, misreading, impl, error):
    faulty = misreading(Adam, lambda group: {"lr": group["lr"] * (1 + error)})
    catches("reference", faulty, WRONG_PARAMETER, impl=impl)


@every_impl
@pytest.mark.parametrize("error", [0.05, -0.05])
def test_lr_off_by_5_percent_in_bfloat16(catches, misreading, impl, error):
    faulty = misreading(Adam, lambda group: {"lr": group["lr"] * (1 + error)})
    catches("reference", faulty, f"{WRONG_PARAMETER}|out of scale", impl=impl, dtype="bfloat16")


@every_impl
def test_eps_inside_the_square_root(catches, impl):
    class EpsInside(TextbookAdam):
        def denominator(self, second_moment, eps):
            return (second_moment + eps).sqrt()

    catches("reference", EpsInside, WRONG_PARAMETER, impl=impl, axes=TEXTBOOK_AXES)


def test_swapped_betas_show_in_the_state_first(catches, misreading):
    faulty = misreading(Adam, lambda group: {"betas": group["betas"][::-1]})
    result = catches("reference", faulty, "state 'exp_avg' differs from the reference")
    assert result.findings[0].step == 1


def test_resyncing_does_not_hide_a_wrong_initial_accumulator(catches):
    class StartsAtZero(Adagrad):
        def __init__(self, params, **options):
            super().__init__(params, **options)
            for state in self.state.values():
                state["sum"].zero_()

    result = catches("reference", StartsAtZero, "state 'sum' differs")
    assert all(finding.kwargs["initial_accumulator_value"] for finding in result.findings)


def test_resyncing_does_not_hide_a_step_count_that_stalls(catches):
    class CountsToEight(Adam):
        def step(self):
            super().step()
            for state in self.state.values():
                state["step"].clamp_(max=8)

    symptom = "state 'step' differs"
    catches("reference", CountsToEight, symptom, only="free", dtype="float64", axes=TWO_CONFIGS)


def test_resyncing_does_not_hide_a_bfloat16_moment_that_stalls(catches):
    class Stalls(TextbookAdam):
        def average(self, moment, value, beta):
            new = super().average(moment.clone(), value, beta)
            return moment.copy_(torch.where((new - moment).abs() < moment.abs() / 16, moment, new))

    symptom = "state 'exp_avg(_sq)?' differs"
    catches("reference", Stalls, symptom, dtype="bfloat16", axes=TEXTBOOK_AXES)


def test_a_moment_kept_in_bfloat16(catches):
    class Compressed(TextbookAdam):
        def average(self, moment, value, beta):
            return moment.copy_(super().average(moment, value, beta).bfloat16())

    catches("reference", Compressed, "state 'exp_avg' differs", axes=TEXTBOOK_AXES)


def test_amsgrad_that_forgets_its_maximum(catches):
    class Forgetful(Adam):
        def step(self):
            for state in self.state.values():
                state.get("max_exp_avg_sq", torch.zeros(())).zero_()
            super().step()

    catches("reference", Forgetful, "state 'max_exp_avg_sq' differs")


def test_an_eps_that_is_wrong_only_by_default(catches, misreading):
    faulty = misreading(Adam, lambda group: {"eps": max(group["eps"], 1e-6)})
    catches("reference", faulty, WRONG_PARAMETER, only="defaults", axes=TWO_CONFIGS)


def test_a_kernel_that_drops_the_tail_of_a_large_tensor(catches):
    class OneBlock(SGD):
        def step(self):
            params = self.param_groups[0]["params"]
            tails = [p.detach().view(-1)[32768:] for p in params]
            before = [tail.clone() for tail in tails]
            super().step()
            for tail, old in zip(tails, before, strict=True):
                tail.copy_(old)

    catches("reference", OneBlock, WRONG_PARAMETER, only="threaded")


def test_a_crash_on_an_empty_parameter(catches):
    class LogsItsLargestGradient(SGD):
        def step(self):
            self.largest = [p.grad.max() for p in self.param_groups[0]["params"]]
            super().step()

    result = catches("reference", LogsItsLargestGradient, "RuntimeError: max", only="empty")
    assert [finding.kind for finding in result.findings] == ["crash"]


def test_missing_state(catches):
    class Stateless(SGD):
        def step(self):
            super().step()
            self.state.clear()

    catches("reference", Stateless, "state 'momentum_buffer' is missing")


def test_state_that_nothing_judges_is_listed_but_passes(run_check):
    class Bookkeeping(SGD):
        def step(self):
            super().step()
            for p in self.param_groups[0]["params"]:
                self.state[p]["norm"] = p.grad.norm()

    result = run_check("reference", Bookkeeping)
    assert result.verdict == "passed"
    assert {(finding.kind, finding.symptom) for finding in result.findings} == {
        ("convention", "state 'norm' is not judged")
    }


def test_an_iterative_rule_is_held_to_its_spread(passes, catches, misreading):
    axes = {"lr": [0.6], "max_iter": [2]}
    passes("reference", LBFGS, axes=axes)
    faulty = misreading(LBFGS, lambda group: {"lr": group["lr"] * 1.001})
    catches("reference", faulty, "differs from the reference", axes=axes)


def test_cuda_gets_many_tensors_and_many_chunks(scenarios_on):
    on_cuda = scenarios_on("cuda", "reference")
    assert on_cuda.keys() - scenarios_on("cpu", "reference") == {"many-tensors", "many-chunks"}
    assert len(on_cuda["many-tensors"].params) > 320  # the most blocks that one launch takes
    assert max(p.size for p in on_cuda["many-chunks"].params) > 2 * 65536
    assert {p.device for scenario in on_cuda.values() for p in scenario.params} == {"cuda"}


@pytest.mark.since("2.10")
def test_a_line_search_that_gives_up_too_soon(catches, monkeypatch):
    module = inspect.getmodule(torch.optim.LBFGS)
    search = module._strong_wolfe
    monkeypatch.setattr(
        module,
        "_strong_wolfe",
        lambda *args, max_ls: search(*args, max_ls=min(max_ls, 3)),
    )
    catches(
        "reference", torch.optim.LBFGS, "differs|wrong size", only="rugged|replies", dtype="float64"
    )


@pytest.mark.since("2.10")
def test_a_line_search_that_wants_more_than_sufficient_decrease(catches, monkeypatch):
    module = inspect.getmodule(torch.optim.LBFGS)
    monkeypatch.setattr(module, "_strong_wolfe", partial(module._strong_wolfe, c1=1.000001e-4))
    catches("reference", torch.optim.LBFGS, "differs", only="replies-just-enough", dtype="float64")


@pytest.mark.since("2.10")
def test_every_reply_leads_to_a_verdict(passes):
    result = passes("reference", torch.optim.LBFGS, dtype="float64")
    assert {case.outcome for case in result.cases if "replies" in case.label} == {"right"}


def test_a_nan_after_a_branch_too_close_to_call(catches):
    def undecided(param, grad, state, *, t, **options):
        return (param - grad if np.sum(param) / 3 * 3 > np.sum(param) else param), {}

    class Breaks(SGD):
        def step(self):
            self.param_groups[0]["params"][0].detach().fill_(torch.nan)

    catches("reference", Breaks, "is not finite", reference=undecided, tolerance="spread")
