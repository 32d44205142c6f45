import numpy as np
import pytest
from torch.optim import SGD

from optimcheck.judging.expectations import Expected
from optimcheck.judging.judge import judge
from optimcheck.scenarios.scenario import Param, Scenario
from optimcheck.scenarios.trace import PARAM, Crash, Trace


@pytest.fixture
def judged(entry_for):
    """Judge one step from zeros. Parameters are given by name, and expected as one flat array."""

    def one_step(expected, allowed, crash=None, **got):
        params = tuple(Param(name, np.zeros(len(got[name])), "float32", "cpu") for name in got)
        frames = [
            {p.name: {PARAM: p.value} for p in params},
            {name: {PARAM: np.array(values, float)} for name, values in got.items()},
        ]
        expectation = Expected(tuple(got), PARAM, np.array(expected, float), np.array(allowed))
        scenario = Scenario(entry_for(SGD), "forloop", {}, params, ())
        trace = Trace.holding([*frames, crash] if crash else frames)
        return judge(scenario, trace, lambda _: [[expectation]], "the reference")

    return one_step


def test_the_allowance_is_inclusive(judged):
    outcome = judged([1, 1], 0.25, p=[1.25, 0.75])
    assert (outcome.faults, outcome.conclusive) == ([], True)


def test_a_fault_names_the_worst_element_that_is_wrong(judged):
    (fault,) = judged([1, 1, 1], [0.125, 0.125, 9], p=[1.25, 1.5, 5]).faults
    assert (fault.symptom, fault.step) == ("the parameter differs from the reference", 1)
    assert fault.element == {
        "tensor": PARAM,
        "index": [1],
        "history": [{"step": 1, "got": 1.5, "expected": 1, "allowed": 0.125}],
    }


def test_each_wrong_parameter_gets_its_own_fault(judged):
    faults = judged([1, 1, 1, 1], 0.1, a=[2], b=[1], c=[1, 3]).faults
    assert [(fault.param, fault.element["index"]) for fault in faults] == [("a", [0]), ("c", [1])]


@pytest.mark.parametrize(
    ("got", "allowed"),
    [(np.nan, 0.1), (np.nan, np.inf), (np.nan, np.nan), (np.inf, 0.1), (-np.inf, np.nan)],
)
def test_no_tolerance_admits_a_result_that_is_not_finite(judged, got, allowed):
    (fault,) = judged([1, 1], allowed, p=[1, got]).faults
    assert fault.symptom == "the parameter is not finite"


@pytest.mark.parametrize("got", [np.nan, np.inf, 3])
def test_anything_goes_where_the_right_value_is_not_finite(judged, got):
    assert judged([1, np.nan], 0.1, p=[1, got]).faults == []


@pytest.mark.parametrize(
    ("allowed", "conclusive"),
    [([0.1, 0.1, 2], True), ([0.1, 2, 2], False), (np.inf, False), (np.nan, False)],
)
def test_a_tolerance_mostly_wider_than_the_update_is_inconclusive(judged, allowed, conclusive):
    outcome = judged([1, 1, 1], allowed, p=[1, 1, 1])
    assert (outcome.faults, outcome.conclusive) == ([], conclusive)


def test_a_later_crash_does_not_hide_a_wrong_step(judged):
    faults = judged([1], 0.1, Crash(error="KeyError", message="'step'", place=""), p=[2]).faults
    assert [(fault.kind, fault.step) for fault in faults] == [("wrong", 1), ("crash", 2)]


def test_a_cell_of_vacuous_cases_is_inconclusive_not_passed(run_check):
    # In bfloat16, this update is lost in the rounding of the parameter.
    result = run_check("reference", SGD, dtype="bfloat16", axes={"lr": [1e-9, 1e-8]})
    assert result.verdict == "inconclusive"
