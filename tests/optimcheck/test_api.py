"""The three entry points, and the plugin's options, as a user's test file meets them."""

import pytest
import torch

from optim_db import BadInput
from optimcheck import check_optimizer

ENTRY = """
import dataclasses, functools, pytest, torch
from optimcheck import *

class Hasty(torch.optim.SGD):
    def step(self):
        for _ in range(2 if self.defaults["foreach"] else 1):
            super().step()
        self.zero_grad()

calls = []

def counted(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        calls.append(1)
        return function(*args, **kwargs)
    return wrapper

HASTY = dataclasses.replace(
    next(entry for entry in DATABASE if entry.name == "SGD"),
    target=Hasty,
    name="Hasty",
    impls=[FORLOOP, FOREACH],
    dtypes=FLOATING,
    conventions=["gradients"],
    skips=[Skip("declared", dtypes=["float16"])],
    decorators=[
        Decorate(pytest.mark.skip(reason="marked"), dtypes=["bfloat16"]),
        Decorate(counted, impls=["forloop"], dtypes=["float64"]),
    ],
)
"""
REFERENCE = """
@parametrize_with_checks([HASTY], checks=["reference"])
def test(optimizer, check):
    check(optimizer)
"""


@pytest.fixture
def run(pytester):
    def run(tests, *arguments):
        pytester.makepyfile(test_mine=ENTRY + tests)
        return pytester.runpytest_inprocess("--optimcheck-device", "cpu", "-rs", *arguments)

    # pytester forgets the modules that a run imports, and torch's cannot be imported twice.
    check_optimizer(torch.optim.SGD, checks=["defaults"], devices=["cpu"])
    return run


def test_check_optimizer_takes_a_class_and_returns_a_record_for_each_cell():
    class Backwards(torch.optim.SGD):
        def step(self, closure=None):
            self.param_groups[0]["maximize"] = False
            return super().step(closure)

    cell = {"checks": ["maximize"], "impls": ["forloop"], "dtypes": ["float32"], "devices": ["cpu"]}
    (sound,), (faulty,) = (check_optimizer(cls, **cell) for cls in (torch.optim.SGD, Backwards))
    assert (sound.verdict, faulty.verdict) == ("passed", "failed")
    assert faulty.findings[0].kwargs["maximize"] is True
    with pytest.raises(BadInput, match="did you mean maximize"):
        check_optimizer(Backwards, checks=["maximise"])


def test_each_cell_is_an_item_with_the_entrys_skips_and_decorators(run):
    result = run(
        REFERENCE + "def test_decorated():\n    assert calls == [1]", "--optimcheck-seed=5"
    )
    result.assert_outcomes(passed=3, failed=2, skipped=2)
    result.stdout.fnmatch_lines(
        [
            "Hasty-reference-foreach-float32-cpu: * cases fail",
            "rerun * optimcheck replay test_mine.py:HASTY@reference/foreach/float32/cpu/*/seed5",
            "Hasty  failed: reference",
            "SKIPPED *: marked",
        ]
    )


def test_a_baseline_makes_its_faults_expected_failures(run, pytester):
    entry = '[[known]]\noptimizer = "Hasty"\ndtypes = ["float32"]\nreason = "old"'
    path = pytester.makefile(".toml", f"schema = 1\n{entry}")
    result = run(REFERENCE, f"--optimcheck-baseline={path}", "-k", "foreach")
    result.assert_outcomes(xfailed=1, failed=1, skipped=1, deselected=3)

    path.write_text(entry)
    result = run(REFERENCE, f"--optimcheck-baseline={path}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert f"{path}: it has no schema number" in result.stderr.str()


def test_a_convention_fails_only_a_strict_run(run):
    tests = REFERENCE.replace("reference", "side_effects")
    run(tests, "-k", "forloop").assert_outcomes(passed=1, deselected=1)
    result = run(tests, "-k", "forloop", "--optimcheck-strict")
    result.assert_outcomes(failed=1, deselected=1)
    assert "changed a gradient" in result.stdout.str()


def test_optims_runs_a_test_of_ones_own(run):
    result = run("""
seen = []

@optims([HASTY], dtypes=[torch.float16, "bfloat16", torch.float64, torch.complex64])
def test_mine(optim_info, impl, dtype, device):
    optim_info.optim_cls([torch.zeros(2, dtype=dtype, device=device)], **impl.kwargs)
    seen.append((impl.name, dtype))

@optims([HASTY])
def test_once_for_each_optimizer(optim_info):
    assert seen == [("forloop", torch.float64), ("foreach", torch.float64)]
    assert calls == [1]
""")
    result.assert_outcomes(passed=3, skipped=4)


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        (REFERENCE.replace("reference", "refrence"), "did you mean reference"),
        (REFERENCE.replace("reference", "capturable"), "no check applies"),
        (REFERENCE.replace("optimizer, check", "check"), "must take two arguments"),
        ("@optims([HASTY], dtypes=['half'])\ndef test(optim_info): pass", "unknown dtype 'half'"),
        ("@optims([HASTY])\ndef test(dtype): pass", "must take the argument optim_info"),
    ],
    ids=lambda value: f"{value:.20}".strip(),
)
def test_a_mistake_is_an_error_of_collection(run, tests, message):
    result = run(tests)
    assert result.ret == pytest.ExitCode.INTERRUPTED
    assert message in result.stdout.str()
