import itertools

from expecttest import assert_expected_inline

from optimcheck.reports import html, junit, markdown
from optimcheck.reports.matrix import matrix_of, matrix_text
from optimcheck.results.records import SkippedCase
from optimcheck.results.report import Report


def test_the_matrix_as_text(red):
    assert_expected_inline(
        matrix_text(red.results).plain,
        """\
Adam  inconclusive: resume; known: reference; 1 skipped
Lion  3 skipped
SGD   failed: reference, resume; 1 passed""",
    )


def test_a_square_has_the_verdict_that_most_needs_attention(cell):
    order = ["failed", "inconclusive", "known", "passed", "skipped"]
    for worse, better in itertools.combinations(order, 2):
        results = [cell(verdict=better), cell(verdict=worse), cell(verdict=better)]
        assert matrix_of(results).verdicts == {("SGD", "reference"): worse}


def test_a_square_with_cases_that_were_refused_does_not_look_passed(cell):
    refused = [SkippedCase(label="config-1", reason="unsupported: no", refused=True)]
    for others in (cell(skipped_cases=refused), cell(verdict="skipped", skipped_cases=refused)):
        assert matrix_of([cell(), others]).verdicts == {("SGD", "reference"): "partial"}


def test_every_report_counts_the_cases_that_did_not_run(cell):
    report = Report(results=[cell(skipped_cases=[SkippedCase(label="a", reason="no zeros")])])
    for render in (html.render, junit.render, markdown.render):
        assert "1 case, and 1 not run" in render(report)
        assert "no zeros" in render(report)


def test_names_ignore_case_and_the_reference_leads_the_checks(cell):
    places = [("ASGD", "amp"), ("adam", "from_a_later_release"), ("Lion", "reference")]
    matrix = matrix_of(cell(optimizer=name, check=check) for name, check in places)
    assert matrix.optimizers == ["adam", "ASGD", "Lion"]
    assert matrix.checks == ["reference", "amp", "from_a_later_release"]
