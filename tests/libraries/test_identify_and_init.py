"""`identify` names what published classes compute, and `init` drafts entries that run."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from optim_db.algorithms import algorithm_named, catalogue
from optimcheck import check_optimizer
from optimcheck.cli import main
from optimcheck.core.caches import Caches
from optimcheck.engine.targets import addresses, resolve
from optimcheck.formulas.fitting import fit
from optimcheck.inference.probing import probe

# These confirmed a rule only at some settings, which the first trial does not have.
PARTLY = {
    ("Muon beside Adam", "torch.optim:Muon"): "it confirms the same rule as Muon",
    ("Muon beside Adam", "timm.optim:Muon"): "it confirms the same rule as Muon",
    ("Amos", "pytorch_optimizer:Amos"): "with its eta given, and extra_l2=0",
    ("Shampoo", "pytorch_optimizer:Shampoo"): "with no momentum, and a period of 1",
    ("GaLore", "pytorch_optimizer:GaLore"): "until the first refresh",
    ("Fira", "pytorch_optimizer:Fira"): "until the first refresh",
    ("FTRL", "pytorch_optimizer:FTRL"): "at the default lr_power",
}
# Those of the catalogue's confirmations that are classes of the pinned packages.
CONFIRMING = [
    (algorithm.name, target)
    for algorithm in catalogue()
    for target in algorithm.confirmed
    if " " not in target and ":" in target and find_spec(target.split(":")[0].split(".")[0])
    if (algorithm.name, target) not in PARTLY
]


@pytest.mark.parametrize(("name", "target"), CONFIRMING)
def test_a_confirming_class_fits_the_first_trial(name, target):
    (cls,) = addresses([target]).values()
    with Caches.own():
        best = fit(probe(cls, {}).entry, algorithm_named(name), depth=1)
    assert best.trials[0].words == ""
    assert all(departure.trial.words for departure in best.departures)


@pytest.mark.parametrize(
    ("target", "status", "words"),
    [
        ("lion_pytorch:Lion", 0, "computes Lion."),
        (
            "torch_optimizer:Lamb",
            0,
            "computes LAMB with bias_correction=None, clamp='weight_norm'.",
        ),
        ("pytorch_optimizer:Lamb", 1, "except bias_correction = 'beta1'"),
        ("pytorch_optimizer:ADOPT", 1, "except clip_by = 'steps'"),
        ("timm.optim:AdaBelief", 1, "except rectify_maximum = False"),
    ],
)
def test_identify_names_the_variant_or_the_departure(target, status, words, capsys):
    assert main(["identify", target]) == status
    assert words in capsys.readouterr().out.splitlines()[0]


@pytest.mark.parametrize(
    ("target", "reference", "failing"),
    [
        ("lion_pytorch:Lion", '"Lion"', set()),
        ("pytorch_optimizer:AdaBelief", '"AdaBelief"', set()),
        ("schedulefree:AdamWScheduleFree", '"Schedule-Free AdamW"', set()),
        # A group added to SAM lacks its base optimizer's options, so the next step crashes.
        ("pytorch_optimizer:SAM", "no shipped reference fits", {"complex", "groups"}),
    ],
)
def test_init_drafts_a_formatted_entry_that_runs(tmp_path, monkeypatch, target, reference, failing):
    monkeypatch.setattr(sys, "path", [*sys.path])
    file = tmp_path / "entry.py"
    assert main(["init", target, "-o", str(file)]) == 0
    assert reference in file.read_text(encoding="utf-8")
    for command in (["format", "--check"], ["check", "--select", "E,F,I"]):
        subprocess.run(["ruff", *command, "--isolated", "--no-cache", file], check=True)
    ((_, entry, _),) = resolve([str(file)])
    results = list(check_optimizer(entry, devices=["cpu"]))
    assert any(result.verdict == "passed" for result in results)
    assert {result.check for result in results if result.verdict == "failed"} == failing
