"""The causes of a whole run are torch's known defects, and their scripts show them."""

import multiprocessing
import re
import runpy
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import pytest

from optimcheck.results.report import Report
from optimcheck.tools.replay.batch import scripts_for

# Grouping is a heuristic, and the defects differ between releases.
pytestmark = pytest.mark.default_torch

#: The script for the known defect asgd-default-dtype.
EXPECTED_SCRIPT = """\
# ASGD: state 'eta' differs from the reference
import torch

torch.set_default_dtype(torch.bfloat16)
p0 = torch.tensor([[-1.0]], dtype=torch.float32).requires_grad_()
optimizer = torch.optim.ASGD([p0], foreach=False)
p0.grad = torch.tensor([[-1.0]], dtype=torch.float32)
optimizer.step()
got, expected = optimizer.state[p0]['eta'].item(), 0.009999992500006563
assert abs(got - expected) <= 5.66e-09, (got, expected)
"""


@pytest.fixture(scope="module")
def waived(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    command = [sys.executable, "-m", "optimcheck", "--device=cpu", "--json=report.json"]
    subprocess.run(command, cwd=folder, check=True)
    return Report.read(folder / "report.json")


@pytest.fixture(scope="module")
def causes(waived):
    """As with --no-known-defects, each with the defect of every finding, by its `id`."""
    defects, results = {}, []
    for result in waived.results:
        findings = [replace(finding, known=None) for finding in result.findings]
        defects |= {id(new): old.known for new, old in zip(findings, result.findings, strict=True)}
        results.append(replace(result, findings=findings))
    return [(cause, defects) for cause in replace(waived, results=results).causes()]


def test_no_cause_merges_two_defects_of_one_optimizer(causes):
    """A generated case may meet two defects at once, so those are left out."""
    merged = set()
    for cause, defects in causes:
        for optimizer in cause.optimizers:
            own = (s for s in cause.sightings if s.result.optimizer == optimizer)
            ids = {defects[id(f)] for result, f in own if result.check != "programs"}
            merged |= ids if len(ids) > 1 else set()
    assert merged == set()


def test_there_are_at_most_twice_as_many_causes_as_defects(causes, waived):
    print(f"{len(causes)} causes for {len(waived.known)} known defects")
    assert 20 <= len(waived.known) <= len(causes) <= 2 * len(waived.known)


def test_every_script_is_short_needs_only_torch_and_fails_as_its_case_did(causes, tmp_path):
    examples = [cause.example() for cause, _ in causes]
    scripts = scripts_for([finding.case for _, finding in examples], timeout=900)
    assert EXPECTED_SCRIPT in scripts.values()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo"])
    for result, finding in examples:
        script = scripts[finding.case]
        longer = result.check == "sharded" or result.subject != "optimizer"
        assert len(script.splitlines()) <= (75 if longer else 40), script
        modules = set(re.findall(r"(?m)(?:^|; )(?:import|from) (\w+)", script))
        assert modules - sys.stdlib_module_names == {"torch"}, script
        (path := tmp_path / "script.py").write_text(script)
        with ProcessPoolExecutor(1, context) as pool:
            error = pool.submit(runpy.run_path, str(path), None, "__main__").exception(timeout=300)
        due = finding.symptom.partition(":")[0] if finding.kind == "crash" else "AssertionError"
        assert type(error).__name__ == due, script


def test_the_expected_script_passes_without_the_trigger_of_its_defect():
    script = EXPECTED_SCRIPT.replace("torch.set_default_dtype(torch.bfloat16)\n", "")
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
