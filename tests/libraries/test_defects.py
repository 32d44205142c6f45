"""Real defects of published optimizers, found by the command with no entry written."""

import json
import re
from importlib.metadata import version
from pathlib import Path

import pytest

from optimcheck.cli import main

# The target, the check, and words of its finding; or None for a release in which it is right.
ADAN, ASGD = ("pytorch_optimizer:Adan", "maximize"), ("pytorch_optimizer:ASGD", "maximize")
ADABELIEF = ("pytorch_optimizer:AdaBelief", "impl_parity")
SIGNSGD = ("pytorch_optimizer:SignSGD", "weight_decay")
PYTORCH_OPTIMIZER = {
    "3.10.1": [
        (*ASGD, "differs from minimising"),
        (*ADAN, "differs from minimising"),
        (*ADABELIEF, "differs from forloop"),
        (*SIGNSGD, "weight_decay has no effect"),
        ('pytorch_optimizer:DiffGrad+{"weight_decay":0.1}', "weight_decay", "has no effect"),
    ],
    "4.1.2": [
        (*ASGD, None),
        (*ADABELIEF, None),
        (*SIGNSGD, None),
        (*ADAN, None),
        ("pytorch_optimizer:AdamP", "layout", "view size is not compatible"),
        ("pytorch_optimizer:AdaBound", "groups", "IndexError"),
        ("pytorch_optimizer:SAM", "groups", "KeyError"),
        ("pytorch_optimizer:Nero", "sharded", "differs from one unsharded process"),
        ("pytorch_optimizer:ROSE", "sharded", "differs from another rank's replica"),
        ("pytorch_optimizer:StableSPAM", "distributed_checkpoint", "differs from never stopping"),
        ("pytorch_optimizer:SCIONLight", "defaults", None),
    ],
}
ROWS = [
    *PYTORCH_OPTIMIZER[version("pytorch-optimizer")],
    ("torch_optimizer:SGDW", "weight_decay", "not toward zero"),
    ("torch_optimizer:AdaBound", "groups", "never updated"),
    ("kron_torch:Kron", "resume", "ValueError"),
    ("kron_torch:Kron", "defaults", "permute"),
    ("dadaptation:DAdaptAdaGrad", "defaults", None),  # the default eps is valid from 3.2 on
    ("optimi:Adam", "independence", "RuntimeError"),
    ("optimi:AdamW", "low_precision", "small steps of weight decay do not add up"),
    ("optimi:AdamW", "layout", "differs from contiguous"),
    ("optimi:AdamW", "side_effects", "wrote to storage outside"),
    ("bitsandbytes.optim:LARS8bit", "low_precision", "differs from the unquantised step"),
    ("muon:Muon", "sharded", "IndexError|output tensor list"),  # whichever rank is first
    ("heavyball:ADOPT", "resume", "differs from never stopping"),
]


@pytest.mark.parametrize(("target", "check", "words"), ROWS)
def test_the_check_fails_where_the_defect_is_and_passes_once_it_is_fixed(
    tmp_path, target, check, words
):
    report = tmp_path / "report.json"
    status = main([target, "--check", check, "--device", "cpu", "--json", str(report)])
    results = json.loads(report.read_text(encoding="utf-8"))["results"]
    if words:
        failed = [result for result in results if result["verdict"] == "failed"]
        faults = [f for result in failed for f in result["findings"] if f["kind"] != "convention"]
        assert status == 1
        assert any(re.search(words, fault["message"]) for fault in faults)
    else:
        assert status == 0
        assert {result["verdict"] for result in results} - {"skipped"} == {"passed"}


def test_a_rank_that_raises_alone_fails_with_its_own_error(capsys, monkeypatch):
    monkeypatch.chdir(Path(__file__).with_name("stand_ins"))  # which the run then imports from
    assert main(["timm.optim:AdamP", "--check", "sharded", "--device", "cpu", "-v"]) == 1
    assert re.search(r"RuntimeError: max\(\).* on rank 1\)", capsys.readouterr().out)
