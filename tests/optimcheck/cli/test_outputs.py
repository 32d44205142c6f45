"""Where output goes: never over an input, and without changing the status if nobody reads."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from optimcheck.results.report import Report

CASE = "@reference/forloop/float32/cpu/config-0/seed0"
needs_dev_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture
def project(cli, simulated):
    Path("pyproject.toml").write_text('[tool.optimcheck]\ntargets = ["mine.py"]\n')
    Path("mine.py").write_text("raise SystemExit('nothing may run')")
    Path("baseline.toml").write_text("schema = 1\n")
    Path("good.json").write_text(simulated().to_json())
    Path("bad.json").write_text(simulated(lambda **_: True).to_json())
    Path("soft").symlink_to("baseline.toml")
    Path("hard").hardlink_to("baseline.toml")
    Path("dangling").symlink_to("out")


def contents():
    return {path: path.read_text() for path in Path().iterdir() if path.is_file()}


def optimcheck(*arguments, **streams):
    return subprocess.run([sys.executable, "-m", "optimcheck", *arguments], text=True, **streams)


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("--baseline baseline.toml --json baseline.toml", "baseline.toml"),
        ("--baseline baseline.toml --junit soft", "baseline.toml"),
        ("--baseline baseline.toml --html hard", "baseline.toml"),
        ("--baseline soft --markdown absent/../baseline.toml", "soft"),
        ("--baseline new.toml --update-baseline --json new.toml", "new.toml"),
        ("--json mine.py", "mine.py"),
        ("mine.py:Mine --json mine.py", "mine.py"),
        ('mine:Mine --kwargs {"a":1} --json mine.py', "mine.py"),
        ("Adam --json pyproject.toml", "pyproject.toml"),
        ("--json out --html ./out", "the output of --json"),
        ("--json out --html dangling", "the output of --json"),
        ("report good.json --json good.json", "good.json"),
        ("report good.json --baseline baseline.toml --html hard", "baseline.toml"),
        ("compare good.json bad.json --markdown good.json", "good.json"),
        ("compare good.json bad.json --markdown bad.json", "bad.json"),
        ("list mine --json mine.py", "mine.py"),
        (f"replay mine.py:Mine{CASE} --script mine.py", "mine.py"),
    ],
)
def test_an_output_may_not_name_a_file_in_use(cli, project, command, victim):
    before = contents()
    status, output = cli(*command.split())
    assert (status, f"would overwrite {victim}" in output) == (2, True), output
    assert contents() == before


def test_a_script_may_not_replace_a_file_that_the_target_imports(cli):
    Path("imported_sgd.py").write_text("import torch\nclass Mine(torch.optim.SGD): ...\n")
    Path("importing.py").write_text("from imported_sgd import Mine\n")
    status, output = cli("replay", f"importing.py:Mine{CASE}", "--script=imported_sgd.py")
    assert (status, "would overwrite" in output) == (2, True), output


def test_init_sees_through_another_spelling(cli, project):
    status, output = cli("init", "mine:Mine", "-o", "absent/../mine.py")
    assert (status, "exists already" in output) == (2, True)


def test_streams_may_be_shared_and_a_log_is_kept(project):
    Path("log").write_text("earlier\n")
    flags = [
        "--json=/dev/stdout",
        "--junit=/dev/stdout",
        "--html=/dev/null",
        "--markdown=/dev/null",
    ]
    with Path("log").open("a") as log:
        assert optimcheck("report", "good.json", *flags, stdout=log).returncode == 0
    earlier, report, rest = Path("log").read_text().split("\n", 2)
    assert (earlier, json.loads(report)["status"]) == ("earlier", 0)
    assert "<testsuite" in rest and "optimcheck passed" in rest


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("report good.json --json /dev/stdout --markdown out", 0),
        ("report bad.json --markdown out", 1),
        ("compare good.json good.json --markdown out", 0),
        ("report absent.json", 2),
        ("--help", 0),
    ],
)
def test_a_closed_pipe_changes_neither_status_nor_files(project, command, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = optimcheck(*command.split(), stdout=writer, stderr=writer)
    os.close(writer)
    assert (done.returncode, Path("out").exists()) == (status, command.endswith(" out"))


def test_list_goes_on_past_a_closed_pipe(cli, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w", buffering=1) as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        status, _ = cli("list", "SGD", "--json=cells.json")
    assert (status, Path("cells.json").exists()) == (0, True)


@needs_dev_full
def test_a_report_that_cannot_be_written_does_not_cost_the_others(cli, project):
    status, output = cli("report", "bad.json", "--json=/dev/full", "--html=run.html")
    assert (status, "could not write /dev/full: No space left" in output) == (2, True)
    assert Path("run.html").exists() and "1 cause" in output


@needs_dev_full
def test_standard_output_on_a_full_disk(project):
    with Path("/dev/full").open("w") as full:
        done = optimcheck("report", "good.json", "--json=out", stdout=full, stderr=subprocess.PIPE)
    said = "optimcheck: could not write to standard output: No space left on device\n"
    assert (done.returncode, done.stderr) == (2, said)
    assert Report.read(Path("out")).tested_anything


@pytest.mark.parametrize(("inherited", "status"), [(signal.SIG_DFL, 2), (signal.SIG_IGN, 0)])
def test_a_hangup_interrupts_except_under_nohup(cli, monkeypatch, inherited, status):
    monkeypatch.setattr(
        "optimcheck.cli.run.main", lambda _: signal.raise_signal(signal.SIGHUP) or 0
    )
    previous = signal.signal(signal.SIGHUP, inherited)
    try:
        assert (cli()[0], signal.getsignal(signal.SIGHUP)) == (status, inherited)
    finally:
        signal.signal(signal.SIGHUP, previous)
