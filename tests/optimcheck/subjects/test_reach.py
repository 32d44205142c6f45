import importlib

import pytest
import torch

from optimcheck.subjects.code.reach import Reach

OPTIMIZER = """
import torch

class Descent(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1, halved=False):
        super().__init__(params, {"lr": lr, "halved": halved})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                rate = group["lr"]
                if group["halved"]:
                    rate = rate / 2
                if p.device.type == "xla":
                    rate = 0
                p.sub_(p.grad * rate)
"""


def line_of(text):
    return next(n for n, line in enumerate(OPTIMIZER.splitlines(), 1) if text in line)


def test_the_report_lists_the_lines_that_did_not_run(tmp_path, gate):
    (tmp_path / "descent.py").write_text(OPTIMIZER)
    _, output, report = gate(tmp_path, "descent:Descent", "--check=options", "--check=resume", "-v")
    missed = f"descent.py:{line_of('rate = 0')}"
    assert report.reach == {"Descent": {"lines": 8, "reached": 7, "missed": [missed]}}
    assert missed in output


AWKWARD = """
from __future__ import annotations
import torch

def made(factor):
    class Awkward(torch.optim.SGD):
        def step(self):
            "Its docstring."
            global steps
            def inner(x: NotDefined):
                return x * factor
            try:
                self.__hidden = inner(2)
                {}["key"]
            except KeyError:
                match self.__hidden:
                    case 6:
                        super(Awkward, self).step()
                    case _:
                        raise
            return self._Awkward__hidden
    return Awkward

Awkward = made(3)
"""


def test_measuring_leaves_the_loaded_code_in_place(tmp_path, monkeypatch, entry_for):
    (tmp_path / "awkward.py").write_text(AWKWARD)
    monkeypatch.syspath_prepend(tmp_path)
    cls = importlib.import_module("awkward").Awkward
    step, reach = cls.step, Reach(entry_for(cls))
    code = step.__code__
    with reach.measured():
        assert cls([torch.zeros(1)], lr=1).step() == 6
        assert step.__code__ is code
    missed = [line for line in reach.to_json()["missed"] if line.startswith("awkward")]
    assert missed == ["awkward.py:20"]


@pytest.mark.slow
def test_a_bug_that_is_only_in_the_loaded_code_fails(tmp_path, gate):
    """Mutation tools and import hooks load code that differs from the file."""
    correct = OPTIMIZER.replace("Descent", "SGD")
    (tmp_path / "descent.py").write_text(correct)
    faulty = correct.replace("p.sub_(p.grad * rate)", "p.sub_(p.grad * rate * -1)")
    (tmp_path / "mutated.py").write_text(
        "import descent\n"
        f"exec(compile({faulty!r}, descent.__file__, 'exec'), vars(descent))\n"
        "SGD = descent.SGD\n"
    )
    arguments = "--check=reference", "--dtype=float32"
    assert gate(tmp_path, "descent:SGD", *arguments)[0] == 0
    assert gate(tmp_path, "mutated:SGD", *arguments)[0] == 1
