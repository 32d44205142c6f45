import json
import subprocess
import sys

import pytest
import torch

from optim_db.excuses import excuse_for
from optimcheck import OptimizerInfo
from optimcheck.tools.audit.mutants import mutants_of
from optimcheck.tools.audit.patching import functions_of
from optimcheck.tools.audit.scoring import Row, listing, scores

LIBRARY = """
import torch
from optimcheck import OptimizerInfo

class Base(torch.optim.Optimizer):
    def spare(self, x=3):
        return x + 4

class Descent(Base):
    def __init__(self, params, lr=0.25):
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self):
        group = self.param_groups[0]
        pending = list(group["params"])
        while pending:
            pending[-1].add_(pending[-1].grad, alpha=-group["lr"])
            pending.pop()
        self.unread = 5
        if group["lr"] > 90:
            print("loud", "noise", flush=True)
            raise ValueError("too large")

    def forgotten(self):
        return 7

def descent(param, grad, state, *, t, lr):
    return param - lr * grad, {}

ENTRY = OptimizerInfo(
    Descent, reference=descent, defaults={"lr": 0.25}, axes={"lr": [0.1]}, step_count=None
)
"""


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    (folder / "library.py").write_text(LIBRARY)
    command = [sys.executable, "-m", "optimcheck", "audit", "library.py", "--strict", "-n", "2"]
    command += ["--check", "reference", "--dtype", "float32", "--json", "audit.json"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert (folder / "library.py").read_text() == LIBRARY
    rows = json.loads((folder / "audit.json").read_text())["mutants"]
    return run, {row["diff"].partition("\n")[2]: row for row in rows}


@pytest.mark.slow
def test_a_wrong_formula_and_a_wrong_default_are_killed(audit):
    _, rows = audit
    update = "pending[-1].add_(pending[-1].grad, alpha=-group['lr'])"
    for change in (f"- {update}\n+ {update.replace('add_', 'sub_')}", "- lr=0.25\n+ lr=0.5"):
        assert rows[change]["killed_by"] == "Descent-reference-forloop-float32-cpu"


@pytest.mark.slow
def test_a_mutant_that_hangs_is_stopped(audit):
    assert "timer" in audit[1]["- pending.pop()\n+ pass"]["killed_by"]


@pytest.mark.slow
def test_what_a_mutant_prints_is_not_shown(audit):
    run, rows = audit
    assert rows["- group['lr'] > 90\n+ not group['lr'] > 90"]["killed_by"]
    assert "loud noise" not in run.stdout + run.stderr


@pytest.mark.slow
def test_survivors_are_listed_as_diffs(audit):
    run, rows = audit
    assert run.returncode == 1
    assert (
        "survived (constant)\n@@ library.py:20 Descent.step\n- self.unread = 5\n+ self.unread = 6"
        in run.stdout
    )
    assert not rows["- raise ValueError('too large')\n+ pass"]["reached"]


@pytest.mark.slow
def test_an_inherited_helper_that_nothing_calls_is_no_survivor(audit):
    run, rows = audit
    assert rows["- return x + 4\n+ return x + 5"]["unused"]
    assert rows["- x=3\n+ x=4"]["unused"]
    assert "Base.spare" not in run.stdout


@pytest.mark.slow
def test_its_own_method_that_no_case_reaches_is_a_survivor(audit):
    run, rows = audit
    assert not rows["- return 7\n+ return 8"]["unused"]
    assert "Descent.forgotten\n- return 7\n+ return 8" in run.stdout


def test_a_survivor_is_listed_with_its_place():
    diff = "@@ a.py:1 step\n- break\n+ pass"
    row = Row(optimizer="A", mutation="", diff=diff, killed_by=None, reached=True, place="after x")
    assert "@@ a.py:1 step @@ after x\n- break" in next(listing([row]))


def test_the_score_is_given_with_and_without_excuses():
    def row(**details):
        return Row(
            **{
                "optimizer": "A",
                "mutation": "",
                "diff": "",
                "killed_by": None,
                "reached": True,
                **details,
            }
        )

    rows = [
        *[row(killed_by="cell")] * 6,
        row(),
        row(excuse="same"),
        row(excuse="GPU", off_cpu=True),
        *[row(unused=True, reached=False)] * 2,
    ]
    _, line = scores(rows)
    assert line.split() == ["A", "11", "6", "1", "1", "1", "2", "85.7%", "75.0%"]


def test_an_excuse_fits_no_more_than_it_says():
    diff = "@@ adam.py:1 Adam._init_group\n- has_complex = False\n+ has_complex = True"
    assert "spares the search" in excuse_for(diff, [""]).reason
    assert not excuse_for(diff.replace("Adam._init_group", "Adam.step"), [""])
    assert not excuse_for(diff.replace("+ has_complex = True", "+ pass"), [""])
    assert excuse_for("@@ adam.py:1 _fused_adam\n- lr = lr_dict[device]\n+ pass", [""]).off_cpu


def test_an_excuse_with_no_place_fits_no_mutant_that_has_lookalikes():
    diff = "@@ adam.py:1 Adam._init_group\n- has_complex = False\n+ has_complex = True"
    assert not excuse_for(diff, ["under if fused:"])


def test_only_one_break_of_lbfgs_is_excused():
    mutants = mutants_of(functions_of(OptimizerInfo(torch.optim.LBFGS)))
    breaks = [m for m in mutants if m.diff.endswith("LBFGS.step\n- break\n+ pass")]
    excused = [m.places[0] for m in breaks if excuse_for(m.diff, m.places)]
    assert len(breaks) > 1
    assert excused == ["under if n_iter == max_iter:"]
