import json
import subprocess
import sys

import pytest

from optim_db import BadInput
from optimcheck import AVERAGES, DATABASE, SCHEDULERS
from optimcheck.engine.targets import addresses, resolve

LIBRARY = """
import os, signal, torch
from torch.optim import Adam

class Plain(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1):
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                p.sub_(0 if p.grad is None else p.grad, alpha=group["lr"])

class Base(torch.optim.Optimizer): ...

class Ranked(Plain):
    def __init__(self, params, shape, lr=0.1):
        assert shape == (2, 3)
        super().__init__(params, lr)

class Dies(Plain):
    def step(self):
        os.kill(os.getpid(), signal.SIGSEGV)

Alias = _Private = Plain
number = 1
"""
ENTRY = "from optimcheck import OptimizerInfo\nENTRY = OptimizerInfo('library:Plain')\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "library.py").write_text(LIBRARY)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]


def test_no_name_is_the_whole_database():
    assert [target.entry for target in resolve([])] == [*DATABASE, *SCHEDULERS, *AVERAGES]


@pytest.mark.parametrize("source", ["library", "library.py"])
def test_a_module_gives_each_optimizer_of_its_own_once(source):
    found = addresses([source, f"{source}:Alias"])
    assert list(found) == [f"{source}:{name}" for name in ("Plain", "Ranked", "Dies")]


def test_a_file_with_entries_gives_those_alone(folder):
    (folder / "entries.py").write_text(f"{ENTRY}from library import Ranked\n")
    assert list(addresses(["entries.py"])) == ["entries.py:ENTRY"]


def test_kwargs_are_part_of_the_address():
    address = 'library:Ranked+{"shape":[2,3]}'
    (target,) = resolve([address])
    assert (target.address, target.entry.kwargs) == (address, {"shape": (2, 3)})
    assert not target.entry.skips


def test_classes_of_one_name_are_told_apart(folder):
    (folder / "twin.py").write_text(LIBRARY)
    targets = resolve(["library:Plain", "twin:Plain"])
    assert [target.entry.name for target in targets] == ["library.Plain", "twin.Plain"]


def test_entries_of_one_name_are_refused(folder):
    (folder / "entries.py").write_text(f"{ENTRY}OTHER = OptimizerInfo('library:Plain')\n")
    with pytest.raises(BadInput, match="2 entries are named Plain; give each its own with name="):
        resolve(["entries.py"])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Adma", "did you mean Adam"),
        ("library:Plane", "did you mean Plain"),
        ("library:number", "neither an OptimizerInfo nor an optimizer class"),
        ("absent.py", "absent.py: no such file"),
        ("absent.module:Class", "cannot import absent.module"),
        ("json", "json has no entry, and no optimizer, scheduler or average"),
        ('optim_db.optimizers.adam:ENTRY+{"lr":1}', "--kwargs is for a class"),
        ("library:Plain+{lr", "not a JSON object"),
    ],
)
def test_a_wrong_name_is_bad_input(name, words):
    with pytest.raises(BadInput) as caught:
        resolve([name])
    assert words in str(caught.value)


@pytest.mark.slow
def test_a_class_that_dies_or_cannot_be_built_does_not_stop_the_rest(folder):
    command = [sys.executable, "-m", "optimcheck", "library", "--json", "report.json"]
    done = subprocess.run([*command, "--check", "side_effects", "--device", "cpu"])
    report = json.loads((folder / "report.json").read_text())
    results = {result["optimizer"]: result for result in report["results"]}
    assert done.returncode == 1
    assert results["Plain"]["verdict"] == "passed"
    assert results["Ranked"]["reason"].startswith("it needs shape")
    assert [finding["kind"] for finding in results["Dies"]["findings"]] == ["crash"]


def test_entries_in_a_list_are_run_and_can_be_named(tmp_path):
    path = tmp_path / "listed.py"
    path.write_text(
        "from optimcheck import DATABASE, OptimizerInfo\n"
        "ENTRIES = [OptimizerInfo('torch.optim:SGD', name=name) for name in 'AB']\n"
    )
    first, second = resolve([str(path)])
    assert (first.entry.name, second.entry.name) == ("A", "B")
    assert resolve([second.address]) == [second]


@pytest.mark.since("2.4")
@pytest.mark.parametrize("name", ["AdamW", "torch.optim:AdamW"])
def test_kwargs_on_a_class_of_the_database_keep_its_entry(gate, tmp_path, name):
    kwargs = '{"fused": true, "lr": 0.05}'
    status, output, report = gate(tmp_path, name, "--kwargs", kwargs, "--check=side_effects")
    (ran,) = (result for result in report.results if result.cases)
    assert (status, ran.impl, ran.cases[0].facts["lr"]) == (0, "fused", 0.05)
    assert ("fused-version-counter" in report.known, "no entry" in output) == (True, False)
