"""`optimcheck hardware`, on the stand-in."""

import json
import signal
import subprocess
import sys
import time

import pytest

from optim_db.defects import DEFECTS

pytestmark = pytest.mark.default_torch

COMMAND = [sys.executable, "-m", "optimcheck", "hardware"]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "optimcheck-hardware.json"


@pytest.mark.slow
def test_it_leaves_one_small_file(tmp_path, file, gpu_environment):
    done = subprocess.run(
        [*COMMAND, "SparseAdam"], cwd=tmp_path, env=gpu_environment(), capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.iterdir()) == [file]
    assert file.stat().st_size < 50_000
    record = json.loads(file.read_text())
    assert record["conclusion"] == "passed"
    assert list(record["environment"]["devices"]) == ["gpu"]
    assert record["reproducers"].keys() == {defect.id for defect in DEFECTS if not defect.ranks}
    assert record["reproducers"]["fused-refusal-counts"].startswith("AssertionError")
    assert "same device" in record["reproducers"]["asgd-step-stays-on-gpu"]


@pytest.mark.slow
def test_a_run_that_is_stopped_keeps_what_it_has(tmp_path, file, gpu_environment):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*COMMAND, "-n1"], cwd=tmp_path, env=gpu_environment(), **quiet) as run:
        while not (file.exists() and json.loads(file.read_text())["verdicts"]):
            assert run.poll() is None
            time.sleep(0.2)
        run.send_signal(signal.SIGTERM)
    record = json.loads(file.read_text())
    assert run.returncode == 2
    assert record["conclusion"].startswith("interrupted")
    assert 0 < sum(record["verdicts"].values()) < record["planned_cells"]
