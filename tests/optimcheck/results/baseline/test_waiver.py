from dataclasses import replace

import pytest

from optimcheck.results.baseline.waiver import Waiver, apply

FUSED = Waiver(optimizer="SGD", impls=["fused"], reason="old kernel")


def fused(impl, **_):
    return impl == "fused"


def applied(report, *waivers):
    apply(report, waivers)
    return report


def test_what_it_describes_is_known_and_the_rest_fails(simulated):
    green = applied(simulated(fused), FUSED)
    assert (green.conclusion()[0], green.known, green.stale) == (0, ["baseline: old kernel"], [])
    red = applied(simulated(lambda impl, **_: impl != "forloop"), FUSED)
    assert [cause.where for cause in red.causes()] == ["SGD, foreach"]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"symptoms": ["differs from"]}, 0),
        ({"symptoms": ["is not finite"]}, 1),
        ({"when": {"maximize": [False, True]}}, 0),
        ({"when": {"maximize": True}}, 1),
        ({"devices": ["cpu"], "since": "2.13", "before": "2.14"}, 0),
        ({"devices": ["cuda"]}, 1),
        ({"since": "2.14"}, 1),
        ({"before": "2.13"}, 1),
        ({"checks": ["reference"]}, 1),
        ({"dtypes": ["float16"]}, 1),
    ],
)
def test_each_field_narrows_it(simulated, fields, status):
    assert applied(simulated(fused), replace(FUSED, **fields)).conclusion()[0] == status


def test_a_stale_entry_is_reported_and_fails_only_a_strict_run(simulated):
    report = applied(simulated(), FUSED)
    assert (report.stale, report.conclusion()[0]) == (["entry 1, of SGD (old kernel)"], 0)
    assert applied(simulated(strict=True), FUSED).conclusion()[0] == 1


@pytest.mark.parametrize(
    ("fields", "settings"),
    [
        ({}, {"impls": ["foreach"]}),
        ({}, {"dtypes": ["float32"]}),
        ({}, {"checks": ["reference"]}),
        ({}, {"devices": ["cuda"]}),
        ({}, {"optimizers": ["Adam"]}),
        ({"devices": ["cpu", "cuda"]}, {}),
        ({"since": "2.14"}, {}),
        ({"profile": "full"}, {}),
        ({"when": {"momentum": 0.5}}, {}),
        ({"intermittent": True}, {}),
    ],
)
def test_it_is_not_stale_unless_the_run_would_have_seen_its_fault(simulated, fields, settings):
    assert applied(simulated(**settings), replace(FUSED, **fields)).stale == []


def test_it_is_not_stale_if_a_cell_died_or_the_run_was_cut_short(simulated):
    report = simulated(lambda impl, check, **_: (impl, check) == ("fused", "schedule") and "died")
    for result in report.results:
        result.cases = [] if result.findings else result.cases
    assert applied(report, replace(FUSED, symptoms=["differs from"])).stale == []
    assert applied(replace(simulated(), stopped="first failure"), FUSED).stale == []


def test_an_entry_of_an_optimizer_that_the_run_lacks_is_pointed_out_once(simulated):
    misspelt = replace(FUSED, optimizer="Sgd")
    report = applied(applied(simulated(), misspelt), misspelt)
    assert report.warnings == ["the baseline names optimizers that this run does not have: Sgd"]
