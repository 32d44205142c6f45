"""The shell steps of action.yml, run as GitHub's runner would run them, and `./dev`."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"] if "run" in step}
HOSTILE = "$(touch pwned) `touch pwned`; touch pwned\n\"' * $HOME\nstatus=0"
#: Stands in for optimcheck or pip. Its calls return the numbers in STATUSES, in turn.
RECORDER = """
import json, os
statuses = iter(os.environ["STATUSES"].split())
def main(arguments):
    with open(os.environ["CALLS"], "a") as file:
        print(json.dumps(arguments), file=file)
    return int(next(statuses))
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="runs the steps in a POSIX bash")


class Outcome(NamedTuple):
    status: int
    log: str
    outputs: dict[str, str]
    summary: str
    calls: list[list[str]]


@pytest.fixture
def run_step(tmp_path):
    """With `statuses`, against stand-ins that return them. Without, against the real commands."""
    stand_ins = tmp_path / "stand-ins"
    for path, source in {
        "optimcheck/__init__.py": "",
        "optimcheck/cli.py": RECORDER,
        "optimcheck/core/project.py": "",
        "pip.py": f"{RECORDER}\nimport sys; sys.exit(main(sys.argv[1:]))",
    }.items():
        (stand_ins / path).parent.mkdir(parents=True, exist_ok=True)
        (stand_ins / path).write_text(source)

    def run(name, statuses=None, python=sys.executable, **given):
        inputs = {key: spec.get("default", "") for key, spec in ACTION["inputs"].items()}
        inputs |= {key.replace("_", "-"): value for key, value in given.items()}
        files = {key: tmp_path / key for key in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "CALLS")}
        for file in files.values():
            file.write_text("")
        env = {
            **os.environ,
            **{key: str(file) for key, file in files.items()},
            **({"PYTHONPATH": str(stand_ins), "STATUSES": statuses} if statuses else {}),
            "PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}",
            "GITHUB_ACTION_PATH": str(ROOT),
            "RUNNER_TEMP": str(tmp_path),
        }
        for key, expression in STEPS[name].get("env", {}).items():
            env[key] = inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", expression)[1]]
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        outputs, summary, calls = (file.read_text(encoding="utf-8") for file in files.values())
        return Outcome(
            done.returncode,
            done.stdout + done.stderr,
            dict(line.split("=", 1) for line in outputs.splitlines()),
            summary,
            [json.loads(line) for line in calls.splitlines()],
        )

    return run


def test_no_expression_is_pasted_into_a_script():
    workflows = [yaml.safe_load(path.read_text()) for path in ROOT.glob(".github/workflows/*")]
    jobs = [ACTION["runs"], *(job for workflow in workflows for job in workflow["jobs"].values())]
    scripts = [step["run"] for job in jobs for step in job["steps"] if "run" in step]
    assert len(scripts) > len(STEPS)
    assert [script for script in scripts if "${{" in script] == []


def test_every_input_is_used_and_documented():
    used = set(re.findall(r"inputs\.([\w-]+)", json.dumps(ACTION["runs"])))
    section = (
        (ROOT / "docs/guides/ci.md").read_text().partition("| Input |")[2].partition("\n\n")[0]
    )
    assert set(ACTION["inputs"]) == used == set(re.findall(r"^\| `(\S+)`", section, re.MULTILINE))


def test_installing_pins_the_torch_that_is_there(run_step):
    pin = f"torch=={metadata.version('torch')}"
    assert run_step("install", "0 0").calls[-1] == ["install", "--quiet", str(ROOT), pin]


def test_installing_does_not_choose_a_torch(run_step, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    outcome = run_step("install", "0 0", python=tmp_path / "bare/bin/python")
    assert (outcome.status, outcome.calls) == (2, [])
    assert "::error::Install the torch to test" in outcome.log


def test_inputs_arrive_as_they_were_written(run_step, tmp_path):
    outcome = run_step(
        "gate",
        "1 0",
        targets="Adam\n'my file.py' --update-baseline * $(touch${IFS}pwned)",
        args="""--kwargs '{"lr": 0.5}' ; `touch pwned` $HOME""",
        **dict.fromkeys(("baseline", "profile", "shard", "base_report"), HOSTILE),
    )
    run, compare = outcome.calls
    assert [word for word in run if outcome.outputs["reports"] not in word] == [
        *("run", f"--baseline={HOSTILE}", f"--profile={HOSTILE}", f"--shard={HOSTILE}"),
        *("--kwargs", '{"lr": 0.5}', ";", "`touch", "pwned`", "$HOME"),
        *("--", "Adam", "my file.py", "--update-baseline", "*", "$(touch${IFS}pwned)"),
    ]
    assert compare[-3:-1] == ["--", HOSTILE]
    assert outcome.outputs["status"] == "1"
    assert not (tmp_path / "pwned").exists()


@pytest.mark.parametrize(
    ("statuses", "expected"), [("0 0", 0), ("1 0", 1), ("0 1", 1), ("1 2", 2), ("2", 2)]
)
def test_the_worse_of_the_gate_and_the_comparison_decides(run_step, statuses, expected):
    outcome = run_step("gate", statuses, base_report="base.json")
    assert (outcome.status, outcome.outputs["status"]) == (expected, str(expected))
    assert len(outcome.calls) == len(statuses.split())


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"args": "--kwargs '{"}, "'args' cannot be split"),
        ({"args": "--help"}, "usage:"),
        ({"shard": HOSTILE}, "expected I/N"),
        ({"baseline": "absent.toml"}, "absent.toml"),
    ],
)
def test_bad_input_is_never_green(run_step, inputs, said):
    outcome = run_step("gate", **inputs)
    assert (outcome.status, outcome.outputs["status"]) == (2, "2")
    assert said in outcome.log
    assert "could not finish" in outcome.summary


def test_a_real_run_that_is_worse_than_its_base(run_step, tmp_path):
    place = {"check": "reference", "impl": "forloop", "dtype": "float32", "device": "cpu"}
    results = [{"optimizer": name, **place, "verdict": "passed"} for name in ("SGD", "Adam")]
    base = {"schema": 1, "environment": {"torch": "2.13.0"}, "results": results}
    (tmp_path / "base.json").write_text(json.dumps(base))

    args = " ".join(f"--{name} {value}" for name, value in place.items())
    outcome = run_step("gate", targets="SGD", args=args, base_report="base.json")
    assert outcome.status == 1, outcome.log
    assert re.search("(?s)worse than its base.*Adam-reference.*optimcheck: passed", outcome.summary)
    written = {path.name for path in Path(outcome.outputs["reports"]).iterdir()}
    assert written == {"report.json", "report.xml", "report.md", "report.html", "comparison.md"}


@pytest.mark.slow
@pytest.mark.parametrize(("accept", "status"), [("", 1), ("Descent", 0)])
def test_it_runs_the_base_itself(run_step, tmp_path, accept, status):
    source = """
import torch
class Descent(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1):
        super().__init__(params, dict(lr=lr))
    def step(self):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                p.detach().sub_(p.grad.tanh() * group["lr"] * 2)
"""
    (tmp_path / "descent.py").write_text(source)
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "descent"\nversion = "1"\n')
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in ("init -q", "add descent.py pyproject.toml", "commit -qm base", "tag base"):
        subprocess.run([*git, *command.split()], check=True)
    (tmp_path / "descent.py").write_text(source.replace("* 2", "* 3"))

    args = "--check regimes --device cpu --changed base"
    outcome = run_step("gate", targets="descent", args=args, base_ref="base", accept=accept)
    assert outcome.status == status, outcome.log
    assert re.search("(?s)### Changed.*Descent.*from step 1", outcome.summary)
    assert len(subprocess.check_output([*git, "worktree", "list"]).splitlines()) == 1


def test_a_base_that_cannot_be_found_is_never_green(run_step):
    outcome = run_step("gate", "0", base_ref=HOSTILE)
    assert (outcome.status, "the base could not be run" in outcome.log) == (2, True)


def test_a_summary_that_cannot_be_written_is_no_failed_check(tmp_path):
    env = {**os.environ, "RUNNER_TEMP": str(tmp_path), "INPUT_ARGS": "--help"}
    env["GITHUB_STEP_SUMMARY"] = str(tmp_path / "absent" / "summary")
    command = [sys.executable, ROOT / ".github/action/gate.py"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)


@pytest.mark.parametrize(
    ("python", "said"),
    [("exit 1", "could not make .venv"), ("mkdir .venv", "could not install torch")],
)
def test_dev_gives_status_2_without_an_environment(tmp_path, python, said):
    shutil.copy(ROOT / "dev", tmp_path)
    (tmp_path / "python3").write_text(f"#!/bin/sh\n{python}\n")
    (tmp_path / "python3").chmod(0o755)
    env = {**os.environ, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([tmp_path / "dev", "gate"], env=env, capture_output=True, text=True)
    assert (done.returncode, said in done.stderr) == (2, True)
