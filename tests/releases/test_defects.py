"""The records of known defects are true of the installed torch.

These fail when torch fixes a defect, which is no fault of whoever runs the gate. So only the
per-release nox sessions run them.
"""

import functools
import json
import multiprocessing
import re
import subprocess
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor

import pytest

from optim_db.defects import DEFECTS
from optim_db.releases import reached
from optimcheck.subjects.host import ranks
from optimcheck.subjects.host.machine import BUILD

#: `optimcheck hardware` runs the others.
ON_THE_CPU = [defect for defect in DEFECTS if not defect.needs_gpu]
PRESENT = [defect for defect in ON_THE_CPU if defect.present_in(BUILD)]
FIXED = [d for d in ON_THE_CPU if reached(BUILD, d.since) and not d.present_in(BUILD)]


@pytest.fixture
def reproduce():
    """Run a reproducer in a process of its own: some change torch's global state."""
    context = multiprocessing.get_context("forkserver")
    # Building the first optimizer imports the compiler, which takes seconds.
    context.set_forkserver_preload(["torch", "torch._dynamo"])
    with ProcessPoolExecutor(1, context) as pool:
        yield (
            lambda defect: (
                on_its_ranks(defect)
                if defect.ranks
                else pool.submit(failure_of, defect.script).result(timeout=300)
            )
        )


def failure_of(script):
    """The traceback, if it fails."""
    try:
        exec(script, {})
    except Exception:
        return traceback.format_exc(chain=False)


def on_its_ranks(defect):
    work = functools.partial(failure_of, defect.script)
    results = ranks.Ranks("cpu").call(defect.ranks, work, bool)
    return next(iter(results.values()))


@pytest.mark.parametrize("defect", PRESENT, ids=lambda defect: defect.id)
def test_the_reproducer_fails_where_the_defect_is_present(defect, reproduce):
    error = reproduce(defect)
    assert error is not None, f"{defect.id} is fixed in {BUILD}: record that"
    # It must fail its own assertion, or crash as recorded. Anything else is a slip of its own.
    *_, raised_in = re.findall(r'File "(.+?)"', error)
    symptom = re.split(r"\n(?=\S)", error, maxsplit=1)[1]
    asserted = symptom.startswith("AssertionError") and raised_in == "<string>"
    signs = [sign for match in defect.matches for sign in match.signs]
    assert asserted or any(sign.fits("raised", None, symptom) for sign in signs), error


@pytest.mark.parametrize("defect", FIXED, ids=lambda defect: defect.id)
def test_the_reproducer_passes_once_the_defect_is_fixed(defect, reproduce):
    assert reproduce(defect) is None


def test_the_gate_is_green_and_misses_no_defect(tmp_path):
    path = tmp_path / "report.json"
    command = [sys.executable, "-m", "optimcheck", "run", "--json", path]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    report = json.loads(path.read_text())
    assert [result for result in report["results"] if result["verdict"] == "failed"] == []
    assert report["fixed"] == []
