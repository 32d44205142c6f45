"""examples/, used as docs/guides/optimizers.md says."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from optimcheck.cli import main

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs/guides/optimizers.md").read_text(encoding="utf-8")


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "qhm"))
    return Path.cwd()


def verdicts(check):
    results = json.loads(Path("report.json").read_text(encoding="utf-8"))["results"]
    return {
        (r["impl"], r["verdict"])
        for r in results
        if r["check"] == check and r["dtype"] == "float32"
    }


def test_it_passes_with_the_arguments_of_its_workflow(example):
    workflow = yaml.safe_load((example / ".github/workflows/optimcheck.yml").read_text())
    inputs = workflow["jobs"]["optimcheck"]["steps"][-1]["with"]
    assert inputs.keys() <= yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].keys()
    assert main(["run", *inputs["args"].split(), "--json", "report.json"]) == 0
    assert verdicts("reference") == {("forloop", "passed"), ("foreach", "passed")}


def test_the_fault_that_the_guide_makes_is_found_with_no_entry(example):
    (right, wrong) = re.search(r"```diff\n-(.*)\n\+(.*)\n```", GUIDE).groups()
    source = example / "qhm/__init__.py"
    source.write_text(source.read_text().replace(right, wrong))
    assert main(["run", "qhm:QHM", "--check", "maximize", "--json", "report.json"]) == 1
    assert verdicts("maximize") == {("forloop", "passed"), ("foreach", "failed")}


def test_its_own_pytest_runs_the_checks(example):
    command = [sys.executable, "-m", "pytest", "-q", "-k", "reference and cpu"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "8 passed" in done.stdout


@pytest.mark.parametrize("name", ["qhm_reference.py", "qhm_entry.py", "test_qhm.py"])
def test_the_guide_quotes_it_as_it_is(name):
    assert (ROOT / "examples/tests" / name).read_text(encoding="utf-8") in GUIDE
