"""A user's own entry: its references and fields work, and a mistake names file, field and fix."""

import sys
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from optim_db import BadInput
from optim_db.habits import HABITS
from optimcheck import OptimizerInfo, check_optimizer, ema
from optimcheck.core.settings import Settings
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import resolve
from optimcheck.engine.validation import validated

PRELUDE = """\
import numpy as np
from optimcheck import *
def sgd(param, grad, state, *, t, lr): return param - lr * grad, {}
def forgetful(param, grad, state, *, t): return param - state["m"], {}
def scalar(param, grad, state, *, t): return param - grad / float(np.sum(grad)), {}
def normalised(param, grad, state, *, t): return param - grad / np.linalg.norm(grad), {}
"""


@pytest.mark.parametrize(
    ("arguments", "field", "fix"),
    [
        ("axis={}", "field 'axis'", "did you mean axes?"),
        ("axes={'lr': [0.1]}", "field axes", "unknown option 'lr'"),
        ("defaults={'lr': 1}, axes={'lr': 0.1}", "field axes", "needs a list"),
        ("dtypes='float32'", "field dtypes", "write ['float32']"),
        ("dtypes=['flaot32']", "field dtypes", "did you mean float32"),
        ("conventions=['gradient']", "field conventions", "did you mean gradients?"),
        ("impls=['foreach']", "field impls", "must be an Impl"),
        ("impls=[]", "field impls", "leave the field out"),
        ("steps=0", "field steps", "write 2 or more"),
        ("protocol=lambda optimizer: 0", "field protocol", "(optimizer, closure)"),
        ("defaults={'momentun': 0}", "field defaults", "did you mean momentum?"),
        ("kwargs={'nestrov': True}", "field kwargs", "did you mean nesterov?"),
        ("defaults={'mu': 0}, aliases={'mu': 'moment'}", "field aliases", "did you mean momentum?"),
        ("impls=[Impl('foreach', {'for_each': True})]", "field impls", "did you mean foreach?"),
        ("skips=[Skip('why', checks=['resum'])]", "field skips", "did you mean resume?"),
        ("reference=sgd", "field reference", "every option in defaults"),
        ("reference=forgetful", "field reference", "entry.py:4 raised KeyError: 'm'"),
        ("reference=scalar", "field reference", "no float()"),
        ("reference=normalised", "field coupling", 'write coupling="tensor"'),
    ],
)
def test_a_mistake_names_the_file_the_field_and_the_fix(
    tmp_path, monkeypatch, arguments, field, fix
):
    monkeypatch.setattr(sys, "path", [*sys.path])
    file = tmp_path / "entry.py"
    file.write_text(f"{PRELUDE}ENTRY = OptimizerInfo('torch.optim:SGD', {arguments})\n")
    with pytest.raises(BadInput) as caught:
        plan(resolve([str(file)]), Settings())
    sys.modules.pop("entry", None)
    message = str(caught.value)
    assert message.startswith(str(file))
    assert field in message
    assert fix in message


def test_a_target_that_is_not_there_is_named_as_the_field():
    with pytest.raises(BadInput, match=r"field target: .*did you mean SGD"):
        check_optimizer(OptimizerInfo("torch.optim:SDG"))


class Odd(torch.optim.Optimizer):
    """It is built from a dict, has its own word for lr, and steps in two calls."""

    def __init__(self, named, rate, beta, squash, error=0.0):
        super().__init__(named["params"], {"rate": rate, "beta": beta})
        self.squash, self.error = squash, error

    @torch.no_grad()
    def gather(self):
        (group,) = self.param_groups
        for p in group["params"]:
            mean = self.state[p].setdefault("mean", torch.zeros_like(p))
            mean.lerp_(p.grad, 1 - group["beta"])

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for p in group["params"]:
            p.sub_(self.squash(self.state[p]["mean"]), alpha=group["rate"] * (1 + self.error))


def in_two_calls(optimizer, closure):
    closure()
    optimizer.gather()
    optimizer.step()


def odd_entry(in_torch, in_numpy, **more):
    def reference(param, grad, state, *, t, lr, beta):
        average = ema(state.get("average", 0), grad, beta)
        return param - lr * in_numpy(average), {"average": average}

    def factory(params, rate=0.1, beta=0.9, error=0.0):
        return Odd({"params": params}, rate, beta, in_torch, error)

    return OptimizerInfo(
        Odd,
        factory=factory,
        aliases={"lr": "rate"},
        protocol=in_two_calls,
        reference=reference,
        defaults={"lr": 0.1, "beta": 0.9},
        axes={"lr": [0.1, 0.3], "beta": [0.8, 0.4]},
        state_names={"average": "mean"},
        step_count=None,
        **more,
    )


def by_the_largest(x):
    return x / (1 + x.abs().max()) if x.numel() else x


def verdicts(entry, *dtypes):
    results = check_optimizer(entry, checks=["reference"], dtypes=dtypes, devices=["cpu"])
    return {result.verdict for result in results}


@pytest.mark.parametrize(
    ("in_torch", "in_numpy", "coupling", "tolerance"),
    [
        (lambda x: x / (1 + x.abs()), lambda x: x / (1 + abs(x)), "element", "bound"),
        (lambda x: x / (1 + x.norm()), lambda x: x / (1 + np.linalg.norm(x)), "tensor", "bound"),
        (lambda x: x / 2, lambda x: x.copy() / 2, "element", "bound"),
        (torch.tanh, np.tanh, "element", "bound"),
        (torch.arcsinh, np.arcsinh, "element", "spread"),
        (by_the_largest, lambda x: x / (1 + abs(x).max()), "tensor", "spread"),
    ],
    ids=["arithmetic", "norm", "copy", "tanh", "arcsinh", "method"],
)
def test_a_users_reference_gets_a_derived_tolerance(in_torch, in_numpy, coupling, tolerance):
    entry = odd_entry(in_torch, in_numpy, coupling=coupling)
    assert validated(entry, warnings := []).tolerance == tolerance
    assert ["is a spread" in warning for warning in warnings] == [True] * (tolerance == "spread")
    assert verdicts(entry, "bfloat16", "float32", "float64") == {"passed"}
    assert verdicts(replace(entry, kwargs={"error": 1e-4}), "float32") == {"failed"}


def test_a_spread_keeps_the_large_and_the_long_cases():
    entry = odd_entry(torch.arcsinh, np.arcsinh)
    checks, dtypes = ["reference", "extremes"], ["float32", "bfloat16"]
    results = check_optimizer(entry, checks=checks, dtypes=dtypes, devices=["cpu"])
    right = {case.label for r in results for case in r.cases if case.outcome == "right"}
    assert {"threaded", "long-0"} <= right
    assert [case.label for r in results for case in r.skipped_cases] == ["slope"]


def test_the_docs_describe_every_field_and_habit():
    page = (Path(__file__).parents[3] / "docs/reference/entries.md").read_text(encoding="utf-8")
    rows = "".join(line.split("|")[1] for line in page.splitlines() if line.startswith("| `"))
    names = [*(field.name for field in fields(OptimizerInfo)[1:]), *HABITS]
    assert [name for name in names if f"`{name}`" not in rows] == []
