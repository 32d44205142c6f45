"""A library with old faults turns the gate on, in a git repository of its own."""

import shutil
import subprocess
from pathlib import Path

import pytest

from optimcheck import check_optimizer
from optimcheck.engine.targets import resolve
from optimcheck.results.baseline import reading, waiver
from optimcheck.results.report import Report

LIBRARY = Path(__file__).with_name("momentum.py")
GATE = ("--baseline", "baseline.toml")
#: The text to replace, its replacement, and the cause that is due.
BUGS = {
    "formula": ("updates = [self", "updates = [1.001 * self", "Momentum"),
    "foreach": ('(updates, group["lr"])', '(updates, group["lr"] * 1.1)', "Momentum, foreach"),
    "foreach and maximize": (
        "if maximize else",
        "if maximize and not foreach else",
        "Momentum, foreach, maximize=True",
    ),
    "decay": ("+ weight_decay * p", "- weight_decay * p", "Momentum, weight_decay != 0"),
    "crash": (
        "        state = self.state[p]\n",
        "        state = {}['state'] if foreach else self.state[p]\n",
        "Momentum, foreach, momentum != 0",
    ),
}


def changed(old, new):
    source = LIBRARY.read_text()
    assert source.count(old) == 1
    return source.replace(old, new)


def git(folder, *arguments):
    who = ("-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false")
    return subprocess.check_output(["git", *who, *arguments], cwd=folder, text=True)


@pytest.fixture(scope="module")
def adopted(gate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    shutil.copy(LIBRARY, folder)
    (folder / "pyproject.toml").write_text('[tool.optimcheck]\ntargets = ["momentum.py"]\n')
    (folder / ".gitignore").write_text("*.json\n__pycache__\n")
    status, output, _ = gate(folder, *GATE, "--update-baseline", json="base.json")
    assert (status, "added 2 and removed 0" in output) == (0, True), output
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Adopt the gate")
    return folder


@pytest.mark.slow
def test_the_walk_through(gate, adopted, cli):
    status, _, report = gate(adopted, *GATE, "--strict", "--seed=17")
    baselined = [name for name in report.known if name.startswith("baseline")]
    assert (status, len(baselined), report.stale) == (0, 2, [])

    old, new, where = BUGS["foreach and maximize"]
    (adopted / "momentum.py").write_text(changed(old, new))
    git(adopted, "commit", "-am", "Speed up foreach")
    status, output, _ = gate(adopted, *GATE)
    assert status == 1
    assert f"1 cause:\n  1. {where}: " in output
    status, output = cli("compare", adopted / "base.json", adopted / "report.json")
    assert (status, f"Broke:\n  1. {where}: " in output) == (1, True)

    (adopted / "momentum.py").write_text(changed("grad + buffer if", "grad + momentum * buffer if"))
    git(adopted, "commit", "-am", "Mend foreach, and Nesterov's correction")
    status, output, report = gate(adopted, *GATE)
    (stale,) = report.stale
    assert (status, "nesterov=True" in stale) == (0, True)
    assert f"Stale baseline entry, as its fault is gone: {stale}" in output
    assert git(adopted, "status", "--porcelain") == ""


@pytest.mark.parametrize("bug", ["formula", "foreach", "decay", "crash"])
@pytest.mark.slow
def test_a_new_bug_is_one_cause(adopted, tmp_path, bug):
    old, new, where = BUGS[bug]
    path = tmp_path / f"momentum_{bug}.py"
    path.write_text(changed(old, new))
    (entry,) = (target.entry for target in resolve([str(path)]))
    report = Report(results=check_optimizer(entry, devices=["cpu"]))
    waiver.apply(report, reading.read(adopted / "baseline.toml"))
    assert [cause.where for cause in report.causes()] == [where]
