import subprocess
import sys

import pytest

SCRIPT = """
import gc, os
from optimcheck.core.heap import freeze_heap

class Cycle:
    def __del__(self, write=os.write):
        write(1, b"finalized")

cycle = Cycle()
cycle.reference = cycle
freeze_heap()
del cycle
gc.collect()
os.write(1, b"frozen, ")
"""


def test_frozen_objects_are_finalized_at_exit_and_not_before():
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert process.stdout == "frozen, finalized"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [(["interrupt:Optimizer"], 2), (["audit", "SGD", "--sample=400", "--check=defaults"], 0)],
)
def test_no_leak_is_reported_at_exit(tmp_path, arguments, expected_status):
    (tmp_path / "interrupt.py").write_text("raise KeyboardInterrupt\n")
    # Triton's extension module is built with nanobind, and torch._dynamo imports it if it can.
    script = "import sys, torch._dynamo, optimcheck.cli; sys.exit(optimcheck.cli.main())"
    command = [sys.executable, "-c", script, *arguments]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == expected_status
    assert "leaked" not in process.stderr
