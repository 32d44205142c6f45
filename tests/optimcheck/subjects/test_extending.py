"""The examples of docs/development.md work as they stand, each from one file."""

import importlib.util
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import torch
from torch.optim import SGD

from optimcheck.inference import short_runs
from optimcheck.judging.laws import MatchesReference
from optimcheck.scenarios import transforms
from optimcheck.scenarios.scenario import Event
from optimcheck.subjects.host.machine import BUILD

PAGE = (Path(__file__).parents[3] / "docs/development.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"```python\n# (\S+)\.py\n(.*?)```", PAGE, re.DOTALL))


class KeepsItsFirstLr(SGD):
    def step(self):
        self.param_groups[0]["lr"] = self.defaults["lr"]
        super().step()


class ZeroesItsState(SGD):
    def zero_grad(self, set_to_none=True):
        self.state.clear()


class SkipsParameters(SGD):
    def step(self):
        if type(self.param_groups[0]["params"][0]) is torch.Tensor:
            super().step()


USES = {
    "events/schedule_lr": (
        lambda new, base: transforms.midway(base, new.ScheduleLr()),
        KeepsItsFirstLr,
    ),
    "modes/then_zero_grad": (
        lambda new, base: replace(base, mode=new.ThenZeroGrad()),
        ZeroesItsState,
    ),
    "kinds/nn_parameters": (
        lambda new, base: replace(base, kind=new.NN_PARAMETERS),
        SkipsParameters,
    ),
}


@pytest.mark.parametrize("path", USES)
def test_an_example_finds_a_fault_and_is_written_as_a_script(
    path, entry_for, disagreement, tmp_path, monkeypatch
):
    (tmp_path / "new.py").write_text(EXAMPLES[path])
    name = f"optimcheck.subjects.{path.replace('/', '.')}"
    spec = importlib.util.spec_from_file_location(name, tmp_path / "new.py")
    monkeypatch.setitem(sys.modules, name, module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)

    use, faulty = USES[path]
    sound, broken = (
        short_runs.scenario(entry_for(cls).on(BUILD), {"momentum": 0.5}) for cls in (SGD, faulty)
    )
    law = MatchesReference()
    assert [law.judge(s).verdict for s in (broken, use(module, broken))] == ["right", "wrong"]
    assert law.judge(use(module, sound)).verdict == "right"
    assert disagreement(use(module, sound)) is None


def test_an_event_that_a_script_would_miss_cannot_be_made():
    @dataclass(frozen=True)
    class Unfinished(Event):
        def play(self, training):
            training.optimizer.state.clear()

    with pytest.raises(TypeError, match="source"):
        Unfinished()
