# ruff: noqa: E501  (the snapshot has long lines)
from xml.etree import ElementTree

import pytest
from expecttest import assert_expected_inline

from optimcheck.core.wording import printable
from optimcheck.reports import junit
from optimcheck.results.report import Report


def suite_of(report):
    (suite,) = ElementTree.fromstring(junit.render(report).encode())
    return suite


def reds(report):
    return {
        testcase.get("name"): outcome
        for testcase in suite_of(report).iter("testcase")
        for outcome in testcase
        if outcome.tag in ("failure", "error")
    }


def test_a_red_run(red):
    assert_expected_inline(
        junit.render(red),
        """\
<?xml version="1.0" encoding="utf-8"?>
<testsuites name="optimcheck" time="0.000">
  <testsuite name="optimcheck" tests="7" failures="1" errors="1" skipped="3" time="0.000">
    <properties>
      <property name="cause 1" value="SGD, fused: the parameter differs from the reference" />
      <property name="cause 2" value="SGD: KeyError: 'step'" />
      <property name="summary" value="failed (2 failed, 1 inconclusive, 1 known, 2 passed, 1 skipped; 6 cases)" />
    </properties>
    <testcase classname="SGD.reference" name="SGD-reference-fused-float32-cpu" time="0.000">
      <failure type="wrong" message="SGD, fused: the parameter differs from the reference">Cause: SGD, fused: the parameter differs from the reference

SGD-reference-fused-float32-cpu: 1 of 1 cases fail

config     SGD(lr=0.5, betas=(0.5, 0.8)), float32 on cpu
step 2     the parameter differs from the reference
got        0.75
expected   0.25
off by     0.5, and rounding explains at most 2e-07
rerun      optimcheck replay SGD@config-0
explain    optimcheck explain differs</failure>
    </testcase>
    <testcase classname="SGD.resume" name="SGD-resume-forloop-float32-cpu" time="0.000">
      <error type="crash" message="SGD: KeyError: 'step'">Cause: SGD: KeyError: 'step'

SGD-resume-forloop-float32-cpu: 1 of 1 cases fail

config     SGD(lr=0.5, betas=(0.5, 0.8)), float32 on cpu
crash      KeyError: 'step'
rerun      optimcheck replay SGD@pickled
explain    optimcheck explain raised</error>
    </testcase>
    <testcase classname="SGD.reference" name="SGD-reference-forloop-float32-cpu" time="0.000" />
    <testcase classname="SGD.side_effects" name="SGD-side_effects-forloop-float32-cpu" time="0.000" />
    <testcase classname="Adam.reference" name="Adam-reference-forloop-float32-cpu" time="0.000">
      <skipped type="known" message="known: baseline: old" />
    </testcase>
    <testcase classname="Adam.resume" name="Adam-resume-forloop-float32-cpu" time="0.000">
      <skipped type="inconclusive" message="inconclusive: too wide" />
    </testcase>
    <testcase classname="Lion.reference" name="Lion-reference-forloop-float32-cpu" time="0.000">
      <skipped type="skipped" message="skipped: no reference" />
    </testcase>
    <system-out>torch 2.13.0 from /site/torch
on cpu, with torch 2.13.0; profile gate, seed 0
Inconclusive, as too wide: Adam-resume-forloop-float32-cpu. Make the update larger: pass a larger lr with `--kwargs`, or put one in the entry's `axes`.
Checked: SGD, Adam, by 3 checks
Not checked at all, Lion: no reference
Waived by the baseline, for 1 reason</system-out>
  </testsuite>
</testsuites>
""",
    )


def test_strict_also_fails_conventions_and_inconclusive_cells(red):
    lenient = reds(red)
    red.settings["strict"] = True
    more = {name: (e.tag, e.get("type")) for name, e in reds(red).items() if name not in lenient}
    assert more == {
        "SGD-side_effects-forloop-float32-cpu": ("failure", "convention"),
        "Adam-resume-forloop-float32-cpu": ("failure", "inconclusive"),
    }


def test_a_waived_crash_does_not_make_a_failure_an_error(cell, finding):
    result = cell(finding("a", "crash", "KeyError", known="old"), finding("b"))
    assert reds(Report(results=[result]))[result.id].tag == "failure"


def test_a_green_run_is_green(cell):
    assert reds(Report(results=[cell()], uncovered=["Adam: amsgrad"], stale=["entry 2"])) == {}


@pytest.mark.parametrize(
    ("fields", "tag", "said"),
    [
        ({"stopped": "interrupted"}, "error", "interrupted"),
        ({"missing": ["Adam-amp"]}, "error", "No result: Adam-amp"),
        ({"errors": ["the reference raised"]}, "error", "the reference raised"),
        ({"results": []}, "error", "nothing conclusive ran"),
        ({"uncovered": ["Adam: amsgrad"]}, "failure", "Adam: amsgrad"),
        ({"stale": ["entry 2"]}, "failure", "entry 2"),
    ],
)
def test_a_run_that_is_red_without_a_failing_cell(cell, fields, tag, said):
    report = Report(**{"results": [cell()], "settings": {"strict": True}, **fields})
    (outcome,) = reds(report).values()
    assert outcome.tag == tag
    assert said in outcome.text
    assert suite_of(report).get(f"{tag}s") == "1"


def test_failing_cells_do_not_hide_an_interruption(red):
    red.stopped = "interrupted"
    assert next(iter(reds(red).values())).get("message").startswith("interrupted")


def test_foreign_text_stays_text(report_saying, hostile):
    suite, plain = suite_of(report_saying(hostile)), suite_of(report_saying("plain"))
    assert [e.tag for e in suite.iter()] == [e.tag for e in plain.iter()]
    assert printable(hostile) in suite.find("testcase/failure").text
