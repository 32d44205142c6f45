from dataclasses import replace

import pytest
import torch
from expecttest import assert_expected_inline

from optimcheck import OptimizerInfo
from optimcheck.core.settings import Settings
from optimcheck.engine.execution import run_cell
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import targets_of
from optimcheck.results.comparison import compare
from optimcheck.results.report import Report


def fused(impl, **_):
    return impl == "fused"


def fused_maximize(impl, maximize, **_):
    return impl == "fused" and maximize


def foreach(impl, **_):
    return impl == "foreach"


def waived(report, reason="a-known-defect"):
    for result in report.results:
        result.waive(reason)
    return report


def summary(base, new):
    comparison = compare(base, new)
    broke, fixed = ([c.where for c in causes] for causes in (comparison.broke, comparison.fixed))
    return comparison.status, broke, fixed, list(comparison.untested)


def test_the_same_faults_are_no_worse_whether_waived_or_not(simulated):
    assert summary(simulated(fused), simulated(fused)) == (0, [], [], [])
    assert summary(waived(simulated(fused)), simulated(fused)) == (0, [], [], [])


def test_a_new_fault_is_worse_though_it_is_waived(simulated):
    new = waived(simulated(fused, foreach))
    assert new.conclusion()[0] == 0
    assert summary(waived(simulated(fused)), new) == (1, ["SGD, foreach"], [], [])


def test_a_fault_that_spreads_within_its_cells_is_worse(simulated):
    assert summary(simulated(fused_maximize), simulated(fused)) == (1, ["SGD, fused"], [], [])


def test_a_fix_is_shown(simulated):
    assert summary(simulated(fused, foreach), simulated(fused)) == (0, [], ["SGD, foreach"], [])


def test_a_crash_that_hides_a_wrong_number_does_not_fix_it(simulated):
    crashing = simulated(lambda impl, **_: impl == "fused" and "KeyError")
    assert summary(simulated(fused), crashing) == (1, ["SGD, fused"], [], [])


def test_another_seed_may_show_a_fault_in_other_cases_and_dtypes(simulated):
    base = simulated(lambda dtype, **case: fused_maximize(**case) and dtype == "float32")
    assert summary(base, simulated(fused, seed=1)) == (0, [], [], [])
    assert summary(base, simulated(fused, foreach, seed=1)) == (1, ["SGD, foreach"], [], [])


def test_a_new_cell_may_have_a_known_defect_and_no_other_fault(simulated):
    base = simulated(impls=["forloop"])
    assert summary(base, waived(simulated(fused)))[0] == 0
    assert summary(base, simulated(fused))[0] == 1


def test_a_dropped_cell_is_worse_and_fixes_nothing(simulated):
    new = simulated(impls=["forloop", "foreach"])
    assert summary(simulated(fused), new) == (1, [], [], ["not in the run"])


@pytest.mark.parametrize(
    ("verdict", "kept", "reason"),
    [
        ("skipped", 0, "skipped: why"),
        ("inconclusive", 8, "inconclusive: why"),
        ("passed", 7, "fewer cases"),
    ],
)
def test_a_cell_that_tests_less_is_worse(simulated, verdict, kept, reason):
    new = simulated()
    first = new.results[0]
    new.results[0] = replace(first, verdict=verdict, reason="why", cases=first.cases[:kept])
    assert compare(simulated(), new).untested == {reason: [first.id]}


def test_the_command(simulated, cli, tmp_path):
    new = simulated(
        lambda impl, maximize, **_: impl == "foreach" and maximize, checks=["reference"]
    )
    (tmp_path / "base.json").write_text(simulated(fused).to_json())
    (tmp_path / "new.json").write_text(new.to_json())
    status, output = cli("compare", "base.json", "new.json")
    assert status == 1
    assert_expected_inline(
        output,
        """\
Broke:
  1. SGD, foreach, maximize=True: the parameter differs from the reference [12 cases of reference]

1. SGD, foreach, maximize=True
   config     SGD(momentum=0, weight_decay=0, maximize=True), float16 on cpu
   wrong      the parameter differs from the reference
   rerun      optimcheck replay SGD/reference/foreach/float16/cpu/config-1
   explain    optimcheck explain differs

Fixed:
  1. SGD, fused: the parameter differs from the reference [24 cases of reference]

Not checked:
     whether the numbers of SGD moved: the two reports have no fingerprints of the same inputs

Stopped testing:
     SGD-schedule-forloop-float16-cpu and 8 more: not in the run

optimcheck: worse than its base (broke 1, fixed 1, changed 0, stopped testing 9 cells)
""",
    )
    assert cli("compare", "base.json", "base.json")[0] == 0


def test_an_incomplete_run_is_no_base(simulated, cli, tmp_path):
    (tmp_path / "base.json").write_text(replace(simulated(), missing=["a cell"]).to_json())
    status, output = cli("compare", "base.json", "base.json")
    assert (status, "base.json: that run is incomplete" in output) == (2, True)


def test_an_input_that_is_no_longer_refused_is_a_change():
    class Descent(torch.optim.SGD):
        least = 0

        def __init__(self, params, lr=0.1, foreach=None):
            if lr < self.least:
                raise ValueError("negative")
            super().__init__(params, abs(lr), foreach=foreach)

    def report():
        entry = OptimizerInfo(Descent, defaults={"lr": 0.1})
        settings = Settings(checks="errors", devices="cpu", fingerprints=True)
        results = list(map(run_cell, plan(targets_of([entry]), settings).cells))
        return Report(environment={"torch": "2.13.0"}, settings={}, results=results)

    base = report()
    assert compare(base, report()).changed == []
    Descent.least = -10
    (change,) = compare(base, report()).changed
    assert change.words == "Descent no longer refuses lr=-1.0, with ValueError"
