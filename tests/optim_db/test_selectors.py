import functools
from dataclasses import replace
from types import SimpleNamespace

import pytest

from optim_db import BadInput, Decorate, Skip
from optim_db.defects import Match
from optim_db.defects.record import at_least, differs
from optim_db.optimizers.sgd import ENTRY as SGD
from optimcheck import check_optimizer

CELL = SimpleNamespace(check="layout", impl="fused", dtype="float16", device="cuda:1")


@pytest.mark.parametrize(
    ("where", "selected"),
    [
        ({}, True),
        ({"checks": ["resume", "layout"], "impls": ["fused"], "dtypes": ["float16"]}, True),
        ({"checks": ["resume"], "impls": ["fused"]}, False),
        ({"checks": ["layout"], "impls": ["foreach"]}, False),
        ({"dtypes": ["bfloat16"]}, False),
        ({"devices": ["cuda"]}, True),
        ({"devices": ["cuda:1"]}, True),
        ({"devices": ["cuda:0", "cpu"]}, False),
        ({"since": "2.8", "before": "2.10"}, True),
        ({"since": "2.10"}, False),
        ({"before": "2.8"}, False),
    ],
)
def test_a_selector_needs_every_field_to_fit(where, selected):
    assert Skip("why", **where).selects(CELL, "2.8.0+cpu") == selected


@pytest.mark.parametrize(
    ("where", "advice"),
    [
        ({"impls": "fused"}, r"write \['fused'\]"),
        ({"dtypes": ["half"]}, "choose from float16, bfloat16"),
        ({"devices": ["cdua:0"]}, "did you mean cuda"),
        ({"devices": "cuda"}, r"write \['cuda'\]"),
        ({"before": "next"}, "is not a torch release"),
    ],
)
def test_a_misspelt_selector_is_refused(where, advice):
    with pytest.raises(BadInput, match=advice):
        Skip("why", **where)


@pytest.mark.parametrize(
    "field",
    [{"skips": [Skip("why", checks=["resum"])]}, {"decorators": [Decorate(id, checks=["resum"])]}],
)
def test_a_misspelt_check_is_refused_before_anything_runs(field):
    with pytest.raises(BadInput, match=r"entry SGD.*did you mean resume"):
        check_optimizer(replace(SGD, **field), checks=["hooks"])


def test_a_misspelt_implementation_is_refused_by_the_entry():
    with pytest.raises(BadInput, match=r"field skips: .*did you mean fused"):
        replace(SGD, skips=[Skip("why", impls=["fuse"])])


def test_a_skip_needs_a_reason():
    with pytest.raises(BadInput, match="needs a reason"):
        Skip(" ")


def four_results(**fields):
    results = check_optimizer(
        replace(SGD, **fields),
        checks=["closure", "hooks"],
        impls=["forloop", "foreach"],
        devices=["cpu"],
    )
    return {(result.check, result.impl): result for result in results}


def test_a_skip_takes_out_its_cells_and_no_others():
    results = four_results(skips=[Skip("not today", checks=["hooks"], impls=["foreach"])])
    skipped = results.pop(("hooks", "foreach"))
    assert (skipped.verdict, skipped.reason) == ("skipped", "not today")
    assert [result.verdict for result in results.values()] == ["passed"] * 3


def test_a_decorator_wraps_its_cells_and_no_others():
    wrapped = []

    def noting(run):
        @functools.wraps(run)
        def wrapper():
            wrapped.append(run())
            return wrapped[-1]

        return wrapper

    results = four_results(decorators=[Decorate(noting, impls=["foreach"])])
    assert wrapped == [results["closure", "foreach"], results["hooks", "foreach"]]


def test_a_mark_goes_on_the_items_of_its_cells(pytester):
    pytester.makepyfile(
        """
        from dataclasses import replace

        import pytest

        from optim_db.optimizers.sgd import ENTRY
        from optimcheck import Decorate, parametrize_with_checks

        MARK = Decorate(pytest.mark.skip(reason="marked"), checks=["hooks"], impls=["foreach"])
        MARKED = replace(ENTRY, impls=ENTRY.impls[:2], decorators=[MARK])

        @parametrize_with_checks([MARKED], checks=["closure", "hooks"])
        def test_it(optimizer, check):
            check(optimizer)
        """
    )
    passed, skipped, failed = pytester.inline_run("-k", "cpu").listoutcomes()
    assert (len(passed), failed) == (3, [])
    assert [report.head_line for report in skipped] == ["test_it[SGD-hooks-foreach-float32-cpu]"]


@pytest.mark.parametrize(
    ("facts", "fits"),
    [
        ({"centered": True, "way": "file", "elements": 16}, True),
        ({"centered": False, "way": "file", "elements": 16}, False),
        ({"centered": True, "way": "deepcopy", "elements": 16}, False),
        ({"centered": True, "way": "file", "elements": 15}, False),
        ({"centered": True, "way": "file"}, False),
    ],
)
def test_a_defect_matches_facts_by_value_set_or_predicate(facts, fits):
    wanted = {"centered": True, "way": {"file", "pickling"}, "elements": at_least(16)}
    assert Match(facts=wanted, signs=[differs()]).fits(facts) == fits
