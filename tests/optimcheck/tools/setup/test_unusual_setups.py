"""`check_setup` answers for set-ups whose objects lack what it usually reads."""

import pytest
import torch
from torch.optim import AdamW
from torch.optim.swa_utils import AveragedModel

from optimcheck import check_setup
from optimcheck.subjects.host.torch_state import isolated


def get_fp32_precisions():
    backends = torch.backends
    return [
        each.fp32_precision for each in (backends, backends.cuda.matmul, backends.mkldnn.matmul)
    ]


@pytest.mark.since("2.10")
@pytest.mark.parametrize("backend", [torch.backends, torch.backends.cuda.matmul])
def test_fp32_precision_is_accepted_and_restored(backend):
    with isolated():
        torch.backends.cuda.matmul.fp32_precision = "none"
        torch.backends.mkldnn.matmul.fp32_precision = "none"
        backend.fp32_precision = "tf32"
        expected = get_fp32_precisions()
        assert check_setup(AdamW(torch.nn.Linear(3, 2).parameters())).ok
        assert get_fp32_precisions() == expected
        backend.fp32_precision = "none"
        assert "tf32" not in get_fp32_precisions()


@pytest.mark.parametrize(("dtype", "ok"), [(torch.float32, True), (torch.bfloat16, False)])
def test_a_lazy_module_is_checked_without_being_initialized(dtype, ok):
    model = torch.nn.LazyLinear(4, dtype=dtype)
    result = check_setup(AdamW(model.parameters(), lr=1e-6), average=AveragedModel(model))
    assert (result.ok, bool(result.problems)) == (ok, not ok)
    assert any("uninitialized" in line for line in result.not_checked)
    assert model.has_uninitialized_params()


class Wrapper:
    """It has neither `defaults` nor `state`, and returns a new list of groups each time."""

    def __init__(self, *optimizers):
        self.optimizers = optimizers

    @property
    def param_groups(self):
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]

    def step(self):
        for optimizer in self.optimizers:
            optimizer.step()


def test_a_wrapper_without_defaults_is_looked_through():
    wrapper = Wrapper(optimizer := AdamW(torch.nn.Linear(3, 2).parameters()))
    wrapper.optimizer = optimizer
    result = check_setup(wrapper)
    assert result.ok
    assert "Wrapper, which wraps AdamW" in result.not_checked


def test_a_wrapper_that_hides_its_optimizer_is_reported_as_not_checked():
    result = check_setup(Wrapper(AdamW(torch.nn.Linear(3, 2).parameters())))
    assert (result.ok, result.problems) == (False, [])
    assert str(result).startswith("NOT CHECKED: Wrapper")
