"""A slice of the gate on the stand-in: green while it is sound, and red for each fault of a GPU.

`nox -s stand_in` runs the whole gate on it.
"""

import subprocess
import sys

import pytest

from optim_db.defects import DEFECTS

pytestmark = pytest.mark.default_torch


def checks(*names):
    return [f"--check={name}" for name in names]


def labels(report, verdict):
    failed = (result for result in report.results if result.verdict == verdict)
    return {finding.label for result in failed for finding in result.findings if not finding.known}


def test_green_under_the_rules_of_cuda(on_gpu):
    slice_ = checks("layout", "capturable", "resume", "errors", "dispatch", "interface")
    status, output, report = on_gpu("Adam", "ASGD", *slice_, "--dtype=float32")
    assert status == 0, output
    assert {defect.id for defect in DEFECTS if defect.needs_gpu} <= set(report.known)
    assert "graph" in " ".join(case.label for result in report.results for case in result.cases)


@pytest.mark.slow
def test_the_counts_of_a_cpu_are_those_of_the_device(on_gpu):
    def counts(device):
        results = (result for result in report.results if result.device == device)
        cases = (case for result in results for case in result.cases)
        return [case.cost.counts for case in cases if "compiled" not in case.label]

    status, output, report = on_gpu("Adam", "ASGD", "--check=cost", "--device=cpu")
    assert (status, counts("gpu")) == (0, counts("cpu")), output


@pytest.mark.parametrize("rules", ["mps", "unknown"])
@pytest.mark.slow
def test_green_on_a_device_with_no_float64(on_gpu, rules):
    slice_ = checks("dispatch", "closure", "impl_parity")
    status, output, report = on_gpu("Adam", "LBFGS", *slice_, rules=rules)
    assert status == 0, output
    ran = {result.impl for result in report.results if result.verdict == "passed"}
    assert ("fused" in ran) == (rules == "mps")
    assert "no complex64 on gpu" in {r.reason for r in report.results} or rules == "unknown"


@pytest.mark.parametrize(
    ("fault", "optimizer", "impl", "label"),
    [
        ("lost-last-launch:_fused_sgd", "SGD", "fused", "empty-last"),
        ("empty-at-boundary:_foreach", "SGD", "foreach", "empty-at-a-boundary"),
        ("split-restarts:_fused_sgd", "SGD", "fused", "split"),
        ("host-lr-misread", "SGD", "fused", "lr-on-the-cpu"),
        ("bfloat16-state-lost", "Adam", "fused", "bfloat16-state"),
        ("first-device-only", "SGD", "foreach", "two-gpus"),
    ],
)
@pytest.mark.slow
def test_a_fault_of_a_gpu_is_red(on_gpu, fault, optimizer, impl, label):
    status, output, report = on_gpu(
        optimizer, "--check=multi_tensor", f"--impl={impl}", fault=fault
    )
    assert status == 1, output
    assert label in labels(report, "failed")


@pytest.mark.slow
def test_an_illegal_access_costs_one_cell(on_gpu):
    arguments = ("SGD", "Adam", "--check=maximize", "--dtype=float32")
    status, output, report = on_gpu(*arguments, fault="illegal-access:_fused_sgd")
    assert status == 1, output
    others = {result.id: result.verdict for result in report.results}
    assert others.pop("SGD-maximize-fused-float32-gpu") == "failed"
    assert set(others.values()) == {"passed"}


@pytest.mark.slow
def test_a_script_keeps_float64_off_a_device_that_has_none(tmp_path, gpu_environment):
    (tmp_path / "short.py").write_text(
        "import torch\n"
        "class Short(torch.optim.LBFGS):\n"
        "    def _add_grad(self, step_size, update):\n"
        "        super()._add_grad(0.98 * step_size, update)\n"
    )
    case = "short.py:Short@reference/forloop/float32/gpu/config-0/seed0"
    for command in (["-m", "optimcheck", "replay", case, "--script", "bug.py"], ["bug.py"]):
        done = subprocess.run(
            [sys.executable, *command],
            cwd=tmp_path,
            env=gpu_environment("mps"),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 1, done.stderr
    assert done.stderr.splitlines()[-1].startswith("AssertionError")
