import contextlib

import pytest
import torch
from torch.optim import LBFGS, SGD, Adam

pytestmark = pytest.mark.since("2.13")

MISMATCH = "differs from a step of its source"
NOT_RESTORED = "changes the optimizer's own training"


@pytest.mark.parametrize("impl", ["forloop", "foreach", "fused"])
def test_a_correct_optimizer_passes(passes, impl):
    passes("state_swap", Adam, impl=impl)


class CachesItsLr(SGD):
    def step(self):
        (group,) = self.param_groups
        group["lr"] = vars(self).setdefault("cached_lr", group["lr"])
        super().step()


class CountsStepsInAnAttribute(Adam):
    step_count = 0

    def step(self):
        for state in self.state.values():
            state["step"].fill_(self.step_count)
        self.step_count += 1
        super().step()


def test_a_cached_option_fails(catches):
    catches("state_swap", CachesItsLr, MISMATCH, only="swapped-step")


def test_a_counter_outside_the_state_fails(catches):
    result = catches("state_swap", CountsStepsInAnAttribute, f"{MISMATCH}|{NOT_RESTORED}")
    assert {f.code for f in result.findings} == {"swapped_step_mismatch", "swap_not_restored"}


def test_a_context_that_does_not_restore_after_an_exception_fails(catches, monkeypatch):
    swap = torch.optim.swap_in_optimizer_params_and_state
    open_contexts = []  # garbage collection would close them

    @contextlib.contextmanager
    def swap_without_finally(*arguments):
        open_contexts.append(context := swap(*arguments))
        context.__enter__()
        yield
        context.__exit__(None, None, None)

    monkeypatch.setattr(torch.optim, "swap_in_optimizer_params_and_state", swap_without_finally)
    catches("state_swap", Adam, NOT_RESTORED, only="exception")


def test_the_defect_of_lbfgs_is_waived(run_check, catches):
    assert {f.known for f in run_check("state_swap", LBFGS).findings} == {"lbfgs-ignores-swap"}
    catches("state_swap", LBFGS, f"{MISMATCH}|{NOT_RESTORED}", known_defects=False)


def test_the_waiver_of_lbfgs_hides_no_other_fault(catches):
    class CachesItsLrToo(LBFGS):
        def step(self, closure):
            (group,) = self.param_groups
            group["lr"] = vars(self).setdefault("cached_lr", group["lr"])
            return super().step(closure)

    catches("state_swap", CachesItsLrToo, MISMATCH, only="swapped-step")


def test_it_runs_only_if_an_entry_declares_it(run_check, unlisted):
    reason = "no entry declares the feature state_swap"
    assert run_check("state_swap", CachesItsLr, features=[]).reason == reason
    assert unlisted("state_swap", CachesItsLr).reason == reason
