from dataclasses import replace

import torch
from torch.optim import Adam

from optimcheck import Skip, check_optimizer
from optimcheck.results.baseline.waiver import Waiver, waive
from optimcheck.results.causes import causes_of
from optimcheck.results.comparison import differs
from optimcheck.results.pairs import pairs_of


def crossed(optimizer, **settings):
    return check_optimizer(optimizer, checks=["programs"], devices=["cpu"], **settings)


class TransposedAndMaximised(Adam):
    def step(self):
        super().step()
        for group in self.param_groups:
            for p in group["params"]:
                if group["maximize"] and p.ndim == 2 and p.stride(0) < p.stride(1):
                    p.detach().mul_(1.05)


def test_nearly_every_pair_is_judged_and_a_case_that_did_not_run_has_none(entry_for):
    results = crossed(entry_for(Adam))
    (counts,) = pairs_of(results).values()
    assert counts["judged"] > 0.95 * counts["planned"] > 1000
    for case in (case for result in results for case in result.cases):
        case.outcome = "inconclusive"
    assert pairs_of(results) == {"Adam": {"planned": counts["planned"], "judged": 0}}


def test_a_cause_names_the_pair_and_a_waiver_for_its_plain_check_covers_it(entry_for):
    results = crossed(entry_for(TransposedAndMaximised))
    headlines = [cause.headline for cause in causes_of(results)]
    assert headlines and all("maximize" in line and "transposed" in line for line in headlines)

    def red_after_waiving(*checks):
        waiver = Waiver(optimizer="TransposedAndMaximised", checks=checks, reason="old")
        for result in results:
            waive(result, [waiver], torch.__version__)
        return any(result.verdict == "failed" for result in results)

    assert red_after_waiving("hooks")
    assert not red_after_waiving("layout", "resume")


def test_an_input_that_the_entry_skips_is_not_crossed(entry_for):
    skip = Skip("it takes only contiguous tensors", checks=["layout", "resume"])
    results = crossed(entry_for(TransposedAndMaximised, skips=[skip]))
    assert {result.verdict for result in results} <= {"passed", "known", "skipped"}


def test_a_level_that_is_refused_does_not_excuse_the_others(averaging):
    class Picky(averaging):
        def scale(self, p, state, group):
            if not p.is_contiguous():
                raise ValueError("it takes only contiguous parameters")
            return 1

    cases = [case for result in crossed(Picky) for case in result.cases]
    strided = [case for case in cases if case.levels["layout"] == "sliced"]
    assert strided and all("layout" in case.undone for case in strided)
    assert any(case.outcome == "right" and len(case.undone) < 4 for case in strided)


def test_fewer_generated_cases_in_a_cell_are_no_loss(entry_for):
    result = max(crossed(entry_for(Adam)), key=lambda result: len(result.cases))
    assert not differs(result, replace(result, cases=result.cases[1:]))
