"""A library with no entries and no references: what a diff affects, and whether numbers moved."""

import json

import pytest

pytestmark = pytest.mark.slow

DESCENT = """\
import torch

from .constants import DAMPING


class {name}(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1, soft=False):
        super().__init__(params, dict(lr=lr, soft=soft))

    @torch.no_grad()
    def step(self, closure=None):
        loss = closure and torch.enable_grad()(closure)()
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                state = self.state[p]
                state["step"] = state.get("step", 0) + 1
                update = p.grad / (p.grad.abs() + DAMPING)
                if group["soft"] and state["step"] > 2:
                    update = update * 0.5
                p.sub_(update * group["lr"])
        return loss
"""
FEW = ("--device=cpu", "--check=options", "--check=regimes")


@pytest.fixture
def library(tmp_path, checkout_of):
    files = {
        "lib/__init__.py": "from .first import First\nfrom .second import Second\n",
        "lib/constants.py": "DAMPING = 0.3\n",
        "lib/first.py": DESCENT.format(name="First"),
        "lib/second.py": DESCENT.format(name="Second"),
        "lib/kernel.cu": "",
        "README.md": "",
        "pyproject.toml": '[tool.optimcheck]\ntargets = ["lib"]\n',
    }
    (tmp_path / "lib").mkdir()
    for path, text in files.items():
        (tmp_path / path).write_text(text)
    return checkout_of(tmp_path)


@pytest.mark.parametrize(
    ("path", "chosen", "why"),
    [
        ("lib/first.py", "First", "lib/first.py changed"),
        ("lib/constants.py", "First, Second", "lib/constants.py changed"),
        ("lib/kernel.cu", "First, Second", "there is no telling what lib/kernel.cu affects"),
    ],
)
def test_it_runs_what_the_diff_can_affect(library, path, chosen, why):
    library.write(path, (library.folder / path).read_text() + "\n")
    status, output = library.optimcheck("--changed=main", *FEW)
    assert status == 0
    assert f"Chosen, as {why}: {chosen}\n" in output
    assert f"Checked: {chosen}, by" in output


def test_if_nothing_is_affected_it_says_so(library):
    library.write("README.md", "New words.")
    status, output = library.optimcheck("--changed=main")
    assert status == 0
    assert "leaves them alone: First, Second" in output


def test_it_lists_changed_lines_that_no_case_reached(library):
    added = "if p.is_meta:\n                    continue\n                p.sub_"
    library.edit("lib/first.py", ("p.sub_", added))
    assert "reached by no case: first.py:21\n" in library.optimcheck("--changed=main", *FEW)[1]


def test_a_ref_that_does_not_exist(library):
    status, output = library.optimcheck("--changed=mian")
    assert (status, "mian" in output) == (2, True)


def test_a_slip_that_every_path_shares_shows_against_the_base(library):
    assert library.optimcheck(*FEW, "--json=base.json")[0] == 0
    library.edit("lib/first.py", ("update * 0.5", "update * 0.55"))
    library.edit(
        "lib/second.py",
        ("p.grad / (p.grad.abs() + DAMPING)", "p.grad * (DAMPING + p.grad.abs()) ** -1"),
    )
    assert library.optimcheck(*FEW, "--json=new.json")[0] == 0

    status, output = library.optimcheck("compare", "base.json", "new.json")
    assert status == 1
    assert "Changed:\n     First, soft=True" in output
    assert "from step 3" in output
    assert "Second" not in output
    assert library.optimcheck("compare", "base.json", "new.json", "--accept=First")[0] == 0

    report = json.loads((library.folder / "base.json").read_text())
    for case in (case for result in report["results"] for case in result["cases"]):
        case.pop("fingerprint", None)
    library.write("base.json", json.dumps(report))
    status, output = library.optimcheck("compare", "base.json", "new.json")
    assert (status, "whether the numbers of First, Second moved" in output) == (0, True)
