"""Mistakes on the command line. A run that cannot test anything is never green."""

# ruff: noqa: E501
import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from expecttest import assert_expected_inline

from optim_db import BadInput
from optimcheck import DATABASE, check_optimizer
from optimcheck.core.settings import Settings
from optimcheck.reports.listing import coverage_table
from optimcheck.workers.journal import Request
from optimcheck.workers.survey import survey


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("--check refrence", "did you mean reference"),
        ("--impl for_each", "did you mean foreach"),
        ("--dtype bf16", "unknown dtype 'bf16'"),
        ("--shard 0/2", "expected I/N with I from 1 to N"),
        ("-n many", "expected a number or auto"),
        ("--timeout 0", "expected a number above 0"),
        ("--json .", "is a folder"),
        ("list Adan", "did you mean Adam"),
        ("list Adam --device gpu", "unknown device 'gpu'"),
        ("list LBFGS --impl fused", "nothing would run"),
        ("replay Adam", "is not a case id"),
        ("replay Adam@reference/forloop/float32/cpu/confg-0/seed0", "did you mean config-0"),
        ("replay LBFGS@reference/fused/float32/cpu/config-0/seed0", "does not run here"),
    ],
)
def test_a_mistake_gives_status_2_and_advice(cli, command, message):
    status, output = cli(*command.split())
    assert status == 2
    assert message in output


def test_a_selection_in_which_nothing_runs(cli):
    status, output = cli("Adam", "--check=sparse")
    assert (status, "nothing conclusive ran: " in output) == (2, True)


def test_a_device_that_is_absent(cli):
    device = f"cuda:{torch.cuda.device_count()}" if torch.cuda.is_available() else "cuda"
    status, output = cli("Adam", "--device", device)
    assert (status, f"device '{device}' is not available" in output) == (2, True)


def test_axes_too_large_for_the_full_profile_are_planned_in_the_gate(cli):
    Path("wide.py").write_text(
        "from optimcheck import OptimizerInfo\n"
        "class Wide:\n"
        "    def __init__(self, params, **options): ...\n"
        "    def step(self): ...\n"
        "options = dict.fromkeys('abcdefghijklmn', 0)\n"
        "WIDE = OptimizerInfo(target=Wide, defaults=options, axes={k: [0, 1] for k in options})\n"
    )
    assert cli("list", "wide.py")[0] == 0
    status, output = cli("list", "wide.py", "--profile=full")
    assert status == 2
    assert "entry Wide, field axes: they have 16,384 combinations" in output


def test_a_torch_that_cannot_use_numpy(cli, monkeypatch):
    def unavailable(*_):
        raise RuntimeError("Numpy is not available")

    monkeypatch.setattr(torch.Tensor, "numpy", unavailable)
    for command in ("list", "init", "identify"):
        status, output = cli(command, "torch.optim:SGD")
        assert (status, 'pip install "numpy<2"' in output) == (2, True)
    with pytest.raises(BadInput, match="numpy<2"):
        check_optimizer(DATABASE[0])


def test_neither_help_nor_the_plugin_imports_torch(tmp_path):
    (tmp_path / "test_unrelated.py").write_text(
        "import sys\n"
        "def test():\n"
        "    assert 'optimcheck.plugin' in sys.modules\n"
        "    assert not {'torch', 'numpy', 'optim_db'} & sys.modules.keys()\n"
    )
    code = """
import contextlib, sys, pytest
assert pytest.main(["-q"]) == 0
from optimcheck.cli import COMMANDS, main
for command in ([], *([name] for name in COMMANDS)):
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert "torch" not in sys.modules
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert "usage: optimcheck replay" in output


def test_strict_fails_on_an_optimizer_that_no_entry_covers(cli, simulated, monkeypatch):
    monkeypatch.setattr(torch.optim, "Novel", type("Novel", (torch.optim.SGD,), {}), raising=False)
    _, event = survey(Request(targets=[], settings=Settings(checks=["defaults"])), {}.get)
    assert "torch.optim.Novel has no entry, so it was probed" in event["uncovered"]
    for strict in (False, True):
        report = replace(simulated(strict=strict), uncovered=event["uncovered"])
        Path("run.json").write_text(report.to_json())
        status, output = cli("report", "run.json")
        assert (status, "Not covered: torch.optim.Novel" in output) == (int(strict), True)


def test_a_log_in_a_narrow_encoding_still_gets_the_report(cli, simulated, monkeypatch):
    Path("run.json").write_text(simulated(optimizers=["Ünë"]).to_json())
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(log := io.BytesIO(), encoding="ascii"))
    assert cli("report", "run.json")[0] == 0
    assert rb"\xdcn\xeb" in log.getvalue()


def test_list_writes_every_cell_and_why_it_is_skipped(cli):
    arguments = "list Adam --check sparse --check reference --impl foreach --dtype float32"
    status, output = cli(*arguments.split(), "--device=cpu", "--json=cells.json")
    assert (status, "1  reference" in output) == (0, True)
    cells = json.loads(Path("cells.json").read_text())["cells"]
    assert {cell["check"]: bool(cell["skipped"]) for cell in cells} == {
        "reference": False,
        "sparse": True,
    }


def test_the_coverage_table():
    assert_expected_inline(
        coverage_table(entry.on("2.13.0") for entry in DATABASE),
        """\
optimizer      implementations        dtypes                     configs  options
Adadelta       forloop foreach        f16 bf16 f32 f64 c64 c128  6        lr rho eps weight_decay maximize
Adafactor      forloop foreach        f16 bf16 f32 f64           7        lr beta2_decay eps d weight_decay maximize
Adagrad        forloop foreach fused  f16 bf16 f32 f64 c64 c128  7        lr lr_decay initial_accumulator_value eps weight_decay maximize
Adam           forloop foreach fused  f16 bf16 f32 f64 c64 c128  8        lr betas eps amsgrad weight_decay decoupled_weight_decay maximize
Adamax         forloop foreach        f16 bf16 f32 f64 c64 c128  6        lr betas eps weight_decay maximize
AdamW          forloop foreach fused  f16 bf16 f32 f64 c64 c128  7        lr betas eps amsgrad weight_decay maximize
ASGD           forloop foreach        f16 bf16 f32 f64 c64 c128  7        lr lambd alpha t0 weight_decay maximize
Caffe2SGD      forloop foreach        f16 bf16 f32 f64 c64 c128  8        lr momentum nesterov weight_decay iter_size gpu_num lr_mult maximize
LBFGS          forloop                f16 bf16 f32 f64 c64 c128  8        lr max_iter max_eval tolerance_grad tolerance_change history_size line_search_fn
MindSporeAdam  forloop foreach        f16 f32                    6        lr betas eps use_nesterov maximize
Muon           forloop                f16 bf16 f32 f64           8        lr momentum nesterov ns_coefficients ns_steps eps adjust_lr_fn weight_decay
NAdam          forloop foreach        f16 bf16 f32 f64 c64 c128  8        lr betas eps momentum_decay weight_decay decoupled_weight_decay maximize
RAdam          forloop foreach        f16 bf16 f32 f64 c64 c128  7        lr betas eps weight_decay decoupled_weight_decay maximize
RMSprop        forloop foreach        f16 bf16 f32 f64 c64 c128  7        lr alpha eps momentum centered weight_decay maximize
Rprop          forloop foreach        f16 bf16 f32 f64 c64 c128  6        lr etas step_sizes maximize
SGD            forloop foreach fused  f16 bf16 f32 f64 c64 c128  7        lr momentum dampening nesterov weight_decay maximize
SparseAdam     forloop                f16 bf16 f32 f64           6        lr betas eps maximize""",
    )
