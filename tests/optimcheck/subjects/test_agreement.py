"""A script does what the runner does, on every scenario of the gate."""

import pytest

from optimcheck import DATABASE, HALF
from optimcheck.checks.shared.registry import all_checks
from optimcheck.core.caches import Caches
from optimcheck.core.settings import Settings
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import targets_of
from optimcheck.judging.laws import Asserts
from optimcheck.subjects.host.torch_state import isolated


def scenarios_of(entry):
    found = {}
    for cell in plan(targets_of([entry]), Settings(devices="cpu")).cells:
        for case in all_checks()[cell.check].cases(cell):
            if not isinstance(case.law, Asserts):  # it plays no events, and is quoted whole
                for scenario in (case.scenario, *case.law.twins(case.scenario)):
                    found.setdefault(scenario, f"{cell.id}/{case.label}")
    # What ranks end with is in other processes. test_script.py runs such scripts.
    return {scenario: label for scenario, label in found.items() if not scenario.mesh}


def reads_past_its_buffer(scenario):
    """The known defect sgd-fused-half, under which no two runs need agree."""
    half = any(param.dtype in HALF and param.size >= 16 for param in scenario.params)
    kernel = scenario.entry.name == "SGD" and scenario.impl == "fused"
    return half and kernel and scenario.options.get("momentum")


@pytest.mark.parametrize(
    "entry",
    [pytest.param(e, marks=[] if e.name == "SGD" else pytest.mark.slow) for e in DATABASE],
    ids=lambda entry: entry.name,
)
def test_a_script_ends_where_the_runner_does(entry, disagreement):
    with Caches.own(), isolated():
        found = [
            (label, disagreement(scenario))
            for scenario, label in scenarios_of(entry).items()
            if not reads_past_its_buffer(scenario)
        ]
    assert len(found) > 10
    assert {label: how for label, how in found if how} == {}
