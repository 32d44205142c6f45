import shlex
import subprocess
import sys

from expecttest import assert_expected_inline

from optimcheck.core.wording import printable
from optimcheck.reports import text


def test_a_wrong_element_is_described_with_its_numbers(red):
    result = red.results[1]
    assert_expected_inline(
        text.describe_finding(result, result.findings[0]),
        """\
config     SGD(lr=0.5, betas=(0.5, 0.8)), float32 on cpu
step 2     the parameter differs from the reference
got        0.75
expected   0.25
off by     0.5, and rounding explains at most 2e-07
rerun      optimcheck replay SGD@config-0
explain    optimcheck explain differs""",
    )


def test_a_message_of_several_lines_stays_under_its_label(cell, finding):
    crash = finding("it's", "crash", "RuntimeError: first\nsecond \x1b[2J")
    assert_expected_inline(
        text.describe_finding(cell(crash), crash),
        """\
config     SGD(lr=0.5, betas=(0.5, 0.8)), float32 on cpu
crash      RuntimeError: first
           second \\x1b[2J
rerun      optimcheck replay 'SGD@it'"'"'s'
explain    optimcheck explain raised""",
    )


def test_a_cell_shows_its_first_cases_and_only_names_the_rest(cell, finding):
    findings = [
        finding("habit", "convention", "changed a gradient"),
        finding("waived", known="old"),
        *(finding(f"config-{number}") for number in (0, 0, 1, 2, 3)),
    ]
    assert_expected_inline(
        text.describe_cell(cell(*findings), strict=True),
        """\
SGD-reference-forloop-float32-cpu: 5 of 6 cases fail

config     SGD(lr=0.5, betas=(0.5, 0.8)), float32 on cpu
wrong      the parameter differs from the reference
rerun      optimcheck replay SGD@config-0
explain    optimcheck explain differs

config     SGD(lr=0.5, betas=(0.5, 0.8)), float32 on cpu
wrong      the parameter differs from the reference
rerun      optimcheck replay SGD@config-1
explain    optimcheck explain differs

config     SGD(lr=0.5, betas=(0.5, 0.8)), float32 on cpu
wrong      the parameter differs from the reference
rerun      optimcheck replay SGD@config-2
explain    optimcheck explain differs

The others:
optimcheck replay SGD@config-3
optimcheck replay SGD@habit""",
    )


def test_a_convention_fails_no_case_unless_the_run_is_strict(cell, finding):
    description = text.describe_cell(cell(finding("habit", "convention", "a habit"), finding()))
    assert "1 of 2 cases fail" in description
    assert "habit" not in description


def test_the_notes_and_the_summary(red):
    red.warnings, red.uncovered, red.stale = ["two copies"], ["Adam: amsgrad"], ["entry 2"]
    red.shard = {"number": 2, "of": 3}
    lines = [*text.assumptions(red), *text.tested(red), *text.notes(red), text.summary(red)]
    assert_expected_inline(
        "\n".join(lines),
        """\
Lion has no entry (`optimcheck init` drafts one), so it was probed:
  - weight decay is decoupled
torch 2.13.0 from /site/torch
on cpu, with torch 2.13.0; profile gate, seed 0
Warning: two copies
Not covered: Adam: amsgrad
Inconclusive, as too wide: Adam-resume-forloop-float32-cpu. Make the update larger: pass a larger lr with `--kwargs`, or put one in the entry's `axes`.
Checked: SGD, Adam, by 3 checks
Not checked at all, Lion: no reference
Waived by the baseline, for 1 reason
Stale baseline entry, as its fault is gone: entry 2
shard 2/3 failed (2 failed, 1 inconclusive, 1 known, 2 passed, 1 skipped; 6 cases)""",  # noqa: E501
    )


def test_the_command_passes_a_case_as_one_word(finding, hostile):
    command = text.replay_command(finding(case=hostile))
    assert shlex.split(command) == ["optimcheck", "replay", hostile]


def test_a_description_is_safe_for_a_terminal(report_saying, hostile):
    description = text.describe_cell(report_saying(hostile).results[0])
    assert description == printable(description)


def test_the_command_line_imports_neither_torch_nor_jinja(red, tmp_path):
    (tmp_path / "run.json").write_text(red.to_json())
    code = """
import sys
from optimcheck.cli import main
assert "jinja2" not in sys.modules
assert main("report run.json --html a.html --junit a.xml --markdown a.md".split()) == 1
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert {path.name for path in tmp_path.glob("a.*")} == {"a.html", "a.xml", "a.md"}
