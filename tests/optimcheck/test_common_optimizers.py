"""Tests in PyTorch's idiom run with only their imports changed, and its entries are targets."""

import copy
import re
import subprocess
import sys
import unittest
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import optimcheck
from optimcheck import check_optimizer
from optimcheck.common_optimizers import (
    ErrorOptimizerInput,
    OptimizerErrorEnum,
    OptimizerInput,
    _get_optim_inputs_including_global_cliquey_kwargs,
    optim_db,
    optims,
)

DENSE = [it for it in optim_db if not (it.only_supports_sparse_grads or it.step_requires_closure)]


def stepped(optim_info, dtype, device, kwargs):
    param = torch.nn.Parameter(torch.ones(2, 3, dtype=dtype, device=device))
    param.grad = torch.full_like(param, 0.5)
    optimizer = optim_info.optim_cls([param], **copy.deepcopy(kwargs))
    optimizer.step()
    return param


class TestInTheIdiom(unittest.TestCase):
    @optims([it for it in DENSE if "foreach" in it.supported_impls], dtypes=[torch.float64])
    def test_foreach_is_forloop(self, device, dtype, optim_info):
        for given in optim_info.optim_inputs_func(device=device):
            both = ({**given.kwargs, "foreach": foreach} for foreach in (False, True))
            torch.testing.assert_close(*(stepped(optim_info, dtype, device, it) for it in both))

    @optims(DENSE, dtypes=[torch.float32])
    def test_every_switch_steps(self, device, dtype, optim_info):
        for given in _get_optim_inputs_including_global_cliquey_kwargs(
            device, dtype, optim_info, skip=("differentiable",)
        ):
            self.assertTrue(stepped(optim_info, dtype, device, given.kwargs).isfinite().all())

    @optims([it for it in DENSE if it.optim_error_inputs_func is not None])
    def test_errors(self, device, dtype, optim_info):
        for error in optim_info.optim_error_inputs_func(device=device, dtype=dtype):
            given = error.optimizer_error_input
            with self.assertRaisesRegex(error.error_type, error.error_regex):
                optimizer = optim_info.optim_cls(given.params, **given.kwargs)
                self.assertIs(error.error_on, OptimizerErrorEnum.STEP_ERROR)
                optimizer.step()


def test_a_failure_names_its_optimizer_and_hides_no_other():
    class Failing(unittest.TestCase):
        @optims(optim_db)
        def test(self, optim_info):
            self.assertNotIn(optim_info.name, ("Adam", "SGD"))

    result = Failing("test").run()
    assert sorted({test.params["optimizer"] for test, _ in result.failures}) == ["Adam", "SGD"]


@pytest.mark.slow
def test_under_instantiate_device_type_tests(tmp_path):
    (tmp_path / "test_ported.py").write_text("""
import torch
from optimcheck.common_optimizers import optim_db, optims
from torch.testing._internal.common_device_type import instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, parametrize, run_tests

class TestPorted(TestCase):
    @parametrize("flag", [True, False])
    @optims([it for it in optim_db if it.name == "SGD"], dtypes=[torch.float32, torch.float64])
    def test_it(self, device, dtype, optim_info, flag):
        self.assertIs(optim_info.optim_cls, torch.optim.SGD)
        self.assertTrue(flag or dtype == torch.float32)

instantiate_device_type_tests(TestPorted, globals(), only_for="cpu")
run_tests()
""")
    done = subprocess.run([sys.executable, "test_ported.py"], cwd=tmp_path, capture_output=True)
    output = done.stderr.decode()
    assert "Ran 4 tests" in output
    assert "FAIL: test_it_flag_False_SGD_cpu_float64" in output
    assert "failures=1" in output


class Descent(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1, rare=0.0):
        super().__init__(params, {"lr": lr, "rare": rare})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                p.sub_(p.grad * group["lr"] / (group["rare"] * 8 - 57))


def as_in_pytorch(*errors):
    return SimpleNamespace(
        optim_cls=Descent,
        name="Descent",
        optim_inputs_func=lambda device: [OptimizerInput(None, {"rare": 7.125})],
        optim_error_inputs_func=lambda device, dtype: errors,
        supports_complex=False,
    )


def failed(info):
    checks = ["extremes", "errors"]
    results = check_optimizer(info, checks=checks, dtypes=["float32"], devices=["cpu"])
    return {result.check for result in results if result.verdict == "failed"}


def test_an_entry_written_for_pytorch_brings_its_inputs_and_its_refusals():
    refusal = ErrorOptimizerInput(OptimizerInput(None, {"lr": -1.0}), error_type=ValueError)
    assert failed(as_in_pytorch()) == {"extremes"}
    assert failed(as_in_pytorch(refusal)) == {"extremes", "errors"}


def test_pytorchs_test_package_is_never_imported():
    root = Path(optimcheck.__file__).parent
    lines = (line for path in root.rglob("*.py") for line in path.read_text().splitlines())
    assert not [
        line for line in lines if re.match(r"\s*(from|import) torch.testing._internal", line)
    ]
