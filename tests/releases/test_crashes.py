"""Many cells that segfault. Each costs a new process and its import of torch, so this is slow."""

import subprocess
import sys

import pytest

from optimcheck import FLOATING
from optimcheck.results.report import Report

ENTRY = """
import ctypes, dataclasses, torch
from optimcheck import DATABASE, FOREACH, FORLOOP

class Segfaults(torch.optim.SGD):
    def step(self):
        if self.defaults["foreach"]:
            ctypes.string_at(0)
        super().step()

ENTRY = dataclasses.replace(
    next(entry for entry in DATABASE if entry.name == "SGD"),
    target=Segfaults,
    name="Segfaults",
    impls=[FORLOOP, FOREACH],
)
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_every_other_cell_has_its_result(tmp_path, workers):
    (tmp_path / "entry.py").write_text(ENTRY)
    dtypes = [f"--dtype={dtype}" for dtype in (*FLOATING, "complex64")]
    arguments = ["--check=reference", "--check=maximize", "--device=cpu", "--json=r.json", *dtypes]
    command = [sys.executable, "-m", "optimcheck", "entry.py", f"-n{workers}", *arguments]
    run = subprocess.run(command, cwd=tmp_path)
    report = Report.read(tmp_path / "r.json")
    outcomes = sorted((r.impl, r.verdict) for r in report.results)
    assert outcomes == [("foreach", "failed")] * 10 + [("forloop", "passed")] * 10
    assert (run.returncode, report.missing) == (1, [])
    (cause,) = report.causes()
    assert cause.headline == "Segfaults, foreach: the process died: Segmentation fault"
    assert "in string_at" in cause.example().finding.message
