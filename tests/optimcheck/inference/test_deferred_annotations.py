"""From Python 3.14, an annotation may name what is imported only under `TYPE_CHECKING`."""

import importlib
import sys

import pytest
import torch

from optimcheck import check_optimizer, check_setup
from optimcheck.subjects.code.signature import annotation

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="needs deferred annotations")

SOURCE = """
import copy
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from collections.abc import Callable

    from torch import Tensor
    from torch.nn import Module
    from torch.optim.optimizer import Optimizer, ParamsT


class Descent(torch.optim.Optimizer):
    def __init__(self, params: ParamsT, lr: float = 0.1, clip: Tensor | None = None):
        super().__init__(params, {"lr": lr})

    def zero_grad(self, set_to_none: bool = True) -> Tensor:
        super().zero_grad(set_to_none)

    @torch.no_grad()
    def step(self, closure: Callable | None = None) -> Tensor | None:
        loss = closure and torch.enable_grad()(closure)()
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                p.sub_(p.grad, alpha=group["lr"])
        return loss


def get_decaying_schedule(optimizer: Optimizer, gamma: float = 0.9):
    return torch.optim.lr_scheduler.ExponentialLR(optimizer, gamma)


class Average:
    def __init__(self, model: Module, decay: float = 0.9):
        self.module, self.decay = copy.deepcopy(model), decay

    @torch.no_grad()
    def update(self, model: Module):
        for average, p in zip(self.module.parameters(), model.parameters()):
            average.lerp_(p, 1 - self.decay)
"""


@pytest.fixture
def annotated(tmp_path, monkeypatch):
    (tmp_path / "annotated.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("annotated")
    del sys.modules["annotated"]


@pytest.mark.parametrize(
    ("name", "checks"),
    [
        ("Descent", ["closure", "programs"]),
        ("get_decaying_schedule", ["reference", "resume"]),
        ("Average", ["reference"]),
    ],
)
def test_a_subject_with_undefined_annotations_passes(annotated, name, checks):
    results = check_optimizer(getattr(annotated, name), checks=checks, devices=["cpu"])
    assert {result.verdict for result in results} - {"skipped"} == {"passed"}


def test_check_setup_accepts_undefined_annotations(annotated):
    assert check_setup(annotated.Descent([torch.ones(3, requires_grad=True)])).ok


def test_an_undefined_annotation_is_read_as_text(annotated):
    assert "None" in annotation(annotated.Descent, "clip")
    assert "float" in annotation(annotated.Descent, "lr")
