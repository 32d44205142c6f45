import json
from types import SimpleNamespace

import pytest

from optimcheck.workers import exploring

OPTIMIZER = """
import torch

class Forgetful(torch.optim.Adagrad):
    def load_state_dict(self, state_dict):
        pass
"""
CELL = ("--impl=forloop", "--dtype=float32", "--device=cpu", "--profile=gate")


@pytest.mark.slow
def test_it_goes_on_to_fresh_seeds_and_a_failure_replays_by_its_id(cli, tmp_path, monkeypatch):
    # The first seed takes 20 of the 60 seconds, which leaves time for two more.
    clock = iter([0, 0, 20, 20, 60])
    monkeypatch.setattr(exploring, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    (tmp_path / "forgetful.py").write_text(OPTIMIZER)
    status, _ = cli(
        "explore", "forgetful:Forgetful", *CELL, "--minutes=1", "--seed=5", "--json=r.json"
    )
    report = json.loads((tmp_path / "r.json").read_text())
    (result,) = report["results"]
    assert status == 1
    assert report["settings"]["last_seed"] == 7
    assert {case["label"][-5:] for case in result["cases"]} == {"seed5", "seed6", "seed7"}
    assert cli("replay", result["findings"][-1]["case"])[0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "--minutes"),
        (("--minutes=0",), "--minutes"),
        (("--minutes=1", "--check=amp"), "programs"),
    ],
)
def test_bad_input(cli, arguments, message):
    status, output = cli("explore", *arguments)
    assert status == 2
    assert message in output
