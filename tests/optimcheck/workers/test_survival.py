"""Optimizers that take their process with them, or change it."""

import os
import signal
import subprocess
import sys

import pytest

ENTRIES = """
import ctypes, dataclasses, os, sys, time
import torch
from optimcheck import DATABASE, FOREACH, FORLOOP

def _entry(name, act):
    class Acting(torch.optim.SGD):
        def step(self):
            super().step()
            if self.defaults["foreach"] and self.defaults["nesterov"]:
                act()

    Acting.__name__ = Acting.__qualname__ = name
    globals()[name] = Acting
    sgd = next(entry for entry in DATABASE if entry.name == "SGD")
    return dataclasses.replace(sgd, target=Acting, name=name, impls=[FOREACH, FORLOOP])

def _meddle():
    torch.set_default_dtype(torch.float16)
    torch.set_grad_enabled(False)
    from torch.optim.optimizer import register_optimizer_step_pre_hook
    register_optimizer_step_pre_hook(lambda *_: None)

def _require_a_clean_slate():
    from torch.optim.optimizer import _global_optimizer_pre_hooks
    assert not _global_optimizer_pre_hooks and torch.is_grad_enabled()
    assert torch.get_default_dtype() == torch.float32

def _signal_the_parent():
    os.kill(os.getppid(), int(os.environ["SIGNAL"]))
    time.sleep(600)

SEGFAULTS = _entry("Segfaults", lambda: ctypes.string_at(0))
HANGS = _entry("Hangs", lambda: time.sleep(600))
EXITS = _entry("Exits", lambda: os._exit(0))
QUITS = _entry("Quits", lambda: sys.exit(0))
MEDDLES = _entry("Meddles", _meddle)
WITNESS = _entry("Witness", _require_a_clean_slate)
SIGNALS = _entry("Signals", _signal_the_parent)
"""
ONE_CELL_EACH = ("--check=reference", "--dtype=float32")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deadly")
    (folder / "deadly.py").write_text(ENTRIES)
    return folder


@pytest.fixture(scope="module")
def assorted(gate, folder):
    names = ("MEDDLES", "WITNESS", "SEGFAULTS", "HANGS", "EXITS", "QUITS")
    targets = [f"deadly.py:{name}" for name in names]
    status, _, report = gate(folder, *targets, *ONE_CELL_EACH, "--timeout=15")
    assert (status, report.missing) == (1, [])
    return {(result.optimizer, result.impl): result for result in report.results}


@pytest.mark.parametrize(
    ("optimizer", "message"),
    [
        ("Segfaults", "the process died: Segmentation fault"),
        ("Hangs", "hung: no result within 15 seconds (File"),
        ("Exits", "the process exited, or was killed"),
        ("Quits", "SystemExit"),
    ],
)
@pytest.mark.slow
def test_it_costs_one_cell_and_is_a_crash_in_its_case(assorted, optimizer, message):
    finding = assorted[optimizer, "foreach"].findings[0]
    assert (finding.kind, finding.kwargs["nesterov"]) == ("crash", True)
    assert finding.message.startswith(message)
    assert assorted[optimizer, "forloop"].verdict == "passed"


@pytest.mark.slow
def test_global_state_does_not_reach_later_cells(assorted):
    assert assorted["Witness", "foreach"].verdict == "passed"


@pytest.mark.slow
def test_replay_shrinks_a_segfault_to_a_script_that_segfaults(assorted, folder):
    case = assorted["Segfaults", "foreach"].findings[0].case
    command = [sys.executable, "-m", "optimcheck", "replay", case, "--script=crash.py"]
    replay = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (replay.returncode, "Segmentation fault" in replay.stdout) == (1, True)
    assert (folder / "crash.py").read_text().count("optimizer.step()") == 1
    assert subprocess.run([sys.executable, "crash.py"], cwd=folder).returncode == -signal.SIGSEGV


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.slow
def test_an_interrupted_run_leaves_a_partial_report(gate, folder, number):
    status, output, report = gate(
        folder,
        *("deadly.py:WITNESS", "deadly.py:SIGNALS", *ONE_CELL_EACH),
        json=f"{number}.json",
        env={**os.environ, "SIGNAL": str(int(number))},
        # A job in the background may inherit the signal as ignored.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    assert (status, report.stopped, report.counts) == (2, "interrupted", {"passed": 2})
    assert "interrupted: a partial report, 2 planned cells without a result" in output
