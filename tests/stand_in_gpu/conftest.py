"""Running things on the stand-in GPU, always in another process, since it cannot be uninstalled."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from optimcheck.results.report import Report

FOLDER = Path(__file__).parent


@pytest.fixture(scope="session")
def gpu_environment():
    """The variables with which a process, and those that it starts, have the device "gpu"."""

    def make(rules="cuda", fault=None):
        paths = filter(None, [str(FOLDER), os.environ.get("PYTHONPATH")])
        return {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(paths),
            "TORCH_DEVICE_BACKEND_AUTOLOAD": "1",
            "STAND_IN_GPU_RULES": rules,
            "STAND_IN_GPU_FAULT": fault or "",
        }

    return make


@pytest.fixture
def on_gpu(tmp_path, gpu_environment):
    """Run `optimcheck run` in `tmp_path`, on the stand-in. Returns status, output and report."""

    def run(*arguments, rules="cuda", fault=None, device="gpu"):
        report = tmp_path / "report.json"
        report.unlink(missing_ok=True)
        devices = [f"--device={device}"] if device else []
        done = subprocess.run(
            [sys.executable, "-m", "optimcheck", *arguments, *devices, f"--json={report}"],
            cwd=tmp_path,
            env=gpu_environment(rules, fault),
            capture_output=True,
            text=True,
        )
        output = done.stdout + done.stderr
        assert report.exists(), output
        return done.returncode, output, Report.read(report)

    return run
