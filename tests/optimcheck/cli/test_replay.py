# ruff: noqa: E501
import re
import shlex
from pathlib import Path

import pytest
from expecttest import assert_expected_inline

from optimcheck import check_optimizer
from optimcheck.core import forking
from optimcheck.core.case_ids import parse_case_id
from optimcheck.engine.targets import resolve
from optimcheck.reports.text import describe_finding, replay_command

ENTRY = """
import dataclasses, torch
from optimcheck import DATABASE

class Late(torch.optim.SGD):
    def step(self):
        super().step()
        self.steps = getattr(self, "steps", 0) + 1
        if self.steps == 2 and self.defaults["momentum"]:
            self.param_groups[0]["params"][0].detach().view(-1)[0] += 1

sgd = next(entry for entry in DATABASE if entry.name == "SGD")
LATE = dataclasses.replace(sgd, target=Late, name="Late")
"""


def rounded(text):
    """The last digits depend on the CPU's instructions."""
    return re.sub(r"(\d\.\d{4})\d+", r"\1", text)


@pytest.fixture(autouse=True)
def unforked(monkeypatch):
    """This process may have used torch's threads."""
    monkeypatch.setattr(forking, "AVAILABLE", False)


def test_a_failure_gives_the_command_that_shows_it_and_writes_its_script(cli):
    Path("it's late.py").write_text(ENTRY)
    ((_, entry, _),) = resolve(["it's late.py:LATE"])
    cell = {"checks": "reference", "impls": "forloop", "dtypes": "float32", "devices": "cpu"}
    (result,) = check_optimizer(entry, **cell)
    assert_expected_inline(
        rounded(describe_finding(result, result.findings[0])),
        """\
config     Late(lr=0.25, momentum=0.8, dampening=0.35, nesterov=False, weight_decay=0.3, maximize=True, foreach=False), float32 on cpu
step 2     the parameter differs from the reference (p0, shape [67], element [0])
got        1.6724
expected   0.6724
off by     1, and rounding explains at most 4.45e-07
rerun      optimcheck replay 'it'"'"'s late.py:LATE@reference/forloop/float32/cpu/config-1/seed0'
explain    optimcheck explain differs""",
    )

    _, *arguments = shlex.split(replay_command(result.findings[0]))
    status, output = cli(*arguments, "--script=late.py")
    assert status == 1
    described, table, wrote = output.split("\n\n")
    assert described == describe_finding(result, result.findings[0])
    header, *rows = (line.split() for line in table.splitlines())
    assert header == ["step", "got", "expected", "off", "by", "allowed"]
    assert [(row[0], round(float(row[3]))) for row in rows] == [("1", 0), ("2", 1)]
    assert wrote.startswith("Wrote late.py")
    with pytest.raises(AssertionError):
        exec(Path("late.py").read_text(), {})


def test_a_case_that_passes_shows_its_steps_and_writes_nothing(cli):
    case = "Adam@reference/forloop/float32/cpu/config-0/seed3"
    status, output = cli("replay", case, "--script=none.py")
    assert (status, Path("none.py").exists()) == (0, False)
    assert [line.split()[0] for line in output.splitlines()[1:4]] == ["step", "1", "2"]
    assert output.endswith("The case passes. No script was written.\n")


def test_an_id_holds_any_target_the_device_the_seed_and_the_profile():
    target = 'a/b@c.py:Lion+{"path":"x/y"}'
    address = parse_case_id(f"{target}@dispatch/any/float32/cuda:1/class-gpu/seed-4/full")
    assert (address.target, address.label) == (target, "class-gpu")
    settings = address.settings
    assert (settings.impls, settings.devices) == ((), ("cuda:1",))
    assert (settings.seed, settings.profile) == (-4, "full")
