from dataclasses import replace

import pytest
from torch.optim import SGD

from optimcheck import FOREACH, FORLOOP, check_optimizer
from optimcheck.results.causes import causes_of
from optimcheck.results.report import Report
from optimcheck.results.symptoms import gist


def places(report):
    return [cause.where for cause in report.causes()]


@pytest.mark.parametrize(
    ("fault", "where"),
    [
        (lambda **_: True, "SGD"),
        (lambda impl, **_: impl == "foreach", "SGD, foreach"),
        (lambda impl, **_: impl != "fused", "SGD, forloop or foreach"),
        (lambda impl, dtype, **_: (impl, dtype) == ("fused", "float16"), "SGD, fused, float16"),
        (lambda impl, maximize, **_: impl == "foreach" and maximize, "SGD, foreach, maximize=True"),
        (lambda weight_decay, **_: weight_decay, "SGD, weight_decay != 0"),
        # Half precision hides a small fault, and so says nothing about its cause.
        (lambda dtype, momentum, **_: momentum and dtype != "float16", "SGD, momentum != 0"),
    ],
)
def test_one_fault_is_one_cause_that_says_what_its_cases_share(simulated, fault, where):
    report = simulated(fault)
    (cause,) = report.causes()
    assert cause.headline == f"{where}: the parameter differs from the reference"
    assert len(cause.cases) == sum(len(result.findings) for result in report.results)


def test_two_faults_with_one_symptom_are_told_apart(simulated):
    report = simulated(
        lambda impl, **_: impl == "fused",
        lambda impl, maximize, **_: impl == "foreach" and maximize,
    )
    assert sorted(places(report)) == ["SGD, foreach, maximize=True", "SGD, fused"]


def test_a_crash_is_apart_from_wrong_numbers_whatever_sizes_it_names(simulated):
    report = simulated(
        lambda impl, momentum, **_: impl == "fused" and f"RuntimeError: size {momentum} is bad",
        lambda impl, **_: impl == "foreach",
    )
    assert places(report) == ["SGD, foreach", "SGD, fused"]


def test_optimizers_share_a_crash_but_not_a_formula(simulated):
    both = {"optimizers": ["Adam", "SGD"]}
    assert places(simulated(lambda **_: "KeyError: 'step'", **both)) == ["Adam, SGD"]
    assert places(simulated(lambda **_: True, **both)) == ["Adam", "SGD"]


def test_a_slight_fault_does_not_account_for_a_nan_elsewhere(simulated):
    def on_some_data(impl, check, momentum, maximize, **_):
        return impl == "fused" and check == "reference" and bool(momentum) != maximize

    report = simulated(on_some_data, dtypes=["float32"])
    slight = len(report.causes())
    fused = next(result for result in report.results if result.findings)
    nan = replace(fused.findings[0], case="nan", code="not_finite")
    report.results.append(replace(fused, check="extremes", findings=[nan]))
    assert len(report.causes()) == slight + 1


def test_waived_findings_have_no_cause(simulated):
    report = simulated(lambda impl, **_: impl != "forloop")
    for result in report.results:
        if result.impl == "fused":
            result.waive("old")
    assert places(report) == ["SGD, foreach"]


def test_a_gist_keeps_the_words_and_drops_what_varies():
    assert gist("RuntimeError: [3, 4] at 0x7f3a, 1.5e-3 off") == "RuntimeError: # at #, # off"


def test_a_cause_names_the_implementation_and_the_shape_that_its_cases_share(entry_for):
    class SkipsMatrices(SGD):
        def step(self):
            for p in self.param_groups[0]["params"]:
                if self.defaults["foreach"] and p.ndim == 2:
                    p.grad = p.grad / 2
            super().step()

    entry = entry_for(SkipsMatrices, impls=[FORLOOP, FOREACH], error_inputs=[])
    results = check_optimizer(entry, checks=["impl_parity"], devices=["cpu"])
    assert places(Report(results=results)) == ["SkipsMatrices, foreach, 2-dim parameters"]


def test_a_fault_in_resuming_is_not_put_down_to_one_in_the_arithmetic():
    class Both(SGD):
        def step(self, closure=None):
            for group in self.param_groups:
                group["weight_decay"] *= 1 + bool(group["foreach"])
            return super().step(closure)

        def load_state_dict(self, state_dict):
            super().load_state_dict({**state_dict, "state": {}})

    checks = ["impl_parity", "resume"]
    results = check_optimizer(Both, checks=checks, dtypes=["float32"], devices=["cpu"])
    assert all(len(cause.checks) == 1 for cause in causes_of(results))
