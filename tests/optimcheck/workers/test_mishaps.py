"""A parent that is killed, a disk that fills, and a device that breaks."""

import errno
import os
import select
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from optimcheck.subjects.host import devices
from optimcheck.workers.blame import broke_its_device

ENTRIES = """
import dataclasses, errno, os, re, resource
import torch
from optimcheck import DATABASE, FOREACH, FORLOOP
from optimcheck.subjects.host import devices

# A stand-in for a GPU: once broken, it stays so for the life of the process.
broken = None
devices.fault_of = lambda device: broken

def _entry(name, act):
    class Acting(torch.optim.SGD):
        def step(self):
            if broken == "loudly":
                raise RuntimeError("an echo")
            super().step()
            if self.defaults["foreach"] and self.defaults["nesterov"]:
                act()

    sgd = next(entry for entry in DATABASE if entry.name == "SGD")
    return dataclasses.replace(sgd, target=Acting, name=name, impls=[FOREACH, FORLOOP])

def _break():
    global broken
    broken = "loudly"
    raise RuntimeError("an illegal memory access")

def _break_the_harness():
    global broken
    broken = "silently"
    torch.set_rng_state = None

def _hang():
    os.write(os.open("alive", os.O_WRONLY), b"%d" % os.getpid())
    re.match("(a*)*b", "a" * 99)  # it keeps the interpreter's lock

def _fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))
    print("What it prints needs no disk.", flush=True)

def _find_the_disk_full():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

BREAKS = _entry("Breaks", _break)
WRECKS = _entry("Wrecks", _break_the_harness)
HANGS = _entry("Hangs", _hang)
FILLS = _entry("Fills", _fill_the_disk)
CACHES = _entry("Caches", _find_the_disk_full)
SOUND = _entry("Sound", lambda: None)
"""
ONE_CELL_EACH = ("--check=reference", "--dtype=float32")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "unlucky.py").write_text(ENTRIES)
    return tmp_path


def targets(*names):
    return [*(f"unlucky.py:{name}" for name in names), *ONE_CELL_EACH]


@pytest.mark.slow
def test_a_hung_worker_does_not_outlive_a_parent_that_is_killed(folder):
    os.mkfifo(folder / "alive")
    alive = os.open(folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
    command = [sys.executable, "-m", "optimcheck", *targets("HANGS"), "--device=cpu", "-n2"]
    environment = {**os.environ, "TMPDIR": str(folder)}
    with subprocess.Popen([*command, "--timeout=600"], cwd=folder, env=environment) as parent:
        select.select([alive], [], [], 300)
        parent.kill()
    worker = int(os.read(alive, 20))
    # The pipe ends with the worker.
    if not (ended := select.select([alive], [], [], 60)[0]):
        os.kill(worker, signal.SIGKILL)
    os.close(alive)
    assert ended


def test_a_full_disk_is_not_laid_on_the_optimizer(gate, folder):
    status, output, report = gate(folder, *targets("CACHES", "FILLS"))
    assert (status, report.counts, len(report.missing)) == (2, {"passed": 1}, 3)
    of_the_journal, of_the_step = report.errors
    assert f"{os.strerror(errno.EFBIG)}; make room there" in of_the_journal
    assert os.strerror(errno.ENOSPC) in of_the_step
    assert of_the_journal in output and "Traceback" not in output


def test_a_disk_that_is_full_from_the_start(cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(Path, "write_bytes", full)
    status, output = cli("SGD")
    assert (status, "No space left; make room there" in output) == (2, True)


@pytest.mark.parametrize(
    ("culprit", "workers", "message"),
    [
        ("BREAKS", "-n2", "RuntimeError: an illegal memory access"),
        ("WRECKS", "-n0", "the device no longer works: silently"),
    ],
)
@pytest.mark.slow
def test_a_broken_device_costs_one_cell(gate, folder, culprit, workers, message):
    status, output, report = gate(folder, *targets(culprit, "SOUND"), workers)
    assert (status, report.counts) == (1, {"failed": 1, "passed": 3}), output
    (finding,) = report.results[0].findings
    assert (finding.kind, "@reference/foreach/" in finding.case) == ("crash", True)
    assert finding.message.startswith(message)


def test_a_device_that_never_worked_blames_no_optimizer(gate, folder):
    (folder / "unlucky.py").write_text(f"{ENTRIES}\nbroken = 'unplugged'")
    status, _, report = gate(folder, *targets("SOUND"))
    assert (status, report.counts) == (2, {})
    assert report.errors == ["device 'cpu' does not work: unplugged"]


def test_a_crash_that_breaks_the_device_is_no_convention(simulated):
    result = simulated(lambda weight_decay, **_: weight_decay and "raised").results[0]
    findings = [replace(f, kind="convention", habit="complex") for f in result.findings]
    blamed = broke_its_device(replace(result, verdict="passed", findings=findings), "bad", None)
    assert blamed.verdict == "failed"
    assert [(f.kind, f.label, f.habit) for f in blamed.findings] == [("crash", "config-2", None)]
    assert [case.outcome for case in blamed.cases] == ["right", "right", "wrong"]


def test_a_device_that_breaks_unnoticed_fails_the_last_case(simulated):
    last = {"case": "an id", "kwargs": {}, "label": "config-7"}
    blamed = broke_its_device(simulated().results[0], "bad", last)
    assert (blamed.verdict, blamed.cases[-1].outcome) == ("failed", "wrong")
    assert [(f.kind, f.case) for f in blamed.findings] == [("crash", "an id")]


def test_a_device_is_tried_by_reading_a_number_from_it():
    assert devices.fault_of("cpu") is None
    assert "meta" in devices.fault_of("meta").lower()
