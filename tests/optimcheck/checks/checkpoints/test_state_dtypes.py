"""The cases of `resume` and `saving` for `torch.optim.preserve_state_dtype_on_load`."""

import contextlib
import importlib
import warnings

import pytest
import torch
from torch.optim import ASGD, Adam, NAdam

from optimcheck import check_optimizer

pytestmark = pytest.mark.since("2.16")


def get_outcome(result, label):
    return {case.label: case.outcome for case in result.cases}.get(label)


@pytest.mark.parametrize("cls", [ASGD, NAdam])
def test_float32_scalars_resume_exactly_only_if_dtypes_are_preserved(run_check, cls):
    result = run_check("resume", cls, dtype="bfloat16", known_defects=False)
    assert get_outcome(result, "preserved-dtypes-0") == "right"
    assert get_outcome(result, "file-0") == "wrong"


class CastsOnLoad(NAdam):
    def __setstate__(self, state):
        super().__setstate__(state)
        for p, values in self.state.items():
            values["mu_product"] = values["mu_product"].to(p.dtype)


def test_a_cast_under_the_context_is_not_waived_as_the_known_defect(catches):
    symptom = "state 'mu_product' differs from never stopping"
    catches("resume", CastsOnLoad, symptom, only="preserved-dtypes", dtype="bfloat16")


def test_a_class_with_no_entry_is_not_loaded_under_the_context():
    cell = {"impls": ["forloop"], "dtypes": ["bfloat16"], "devices": ["cpu"]}
    (result,) = check_optimizer(CastsOnLoad, checks=["resume"], **cell)
    assert (result.verdict, get_outcome(result, "preserved-dtypes-0")) == ("known", None)


def test_the_policy_of_torch_passes(run_check):
    assert get_outcome(run_check("saving", Adam), "dtype-policy") == "right"


def test_a_cast_in_setstate_fails(catches):
    catches("saving", CastsOnLoad, "loading ignores preserve_dtype=True", only="dtype-policy")


def test_a_context_that_ignores_its_argument_fails(catches, monkeypatch):
    preserve = torch.optim.preserve_state_dtype_on_load
    monkeypatch.setattr(torch.optim, "preserve_state_dtype_on_load", lambda _: preserve())
    catches("saving", Adam, "loading ignores preserve_dtype=False", only="dtype-policy")


def test_a_context_that_does_not_reset_the_policy_fails(catches, monkeypatch):
    policy = importlib.import_module("torch.optim._utils")._preserve_state_dtype_on_load

    @contextlib.contextmanager
    def set_without_reset(preserve_dtype):
        policy.set(preserve_dtype)
        yield

    monkeypatch.setattr(torch.optim, "preserve_state_dtype_on_load", set_without_reset)
    try:
        catches("saving", Adam, "outlasts its context", only="dtype-policy")
    finally:
        policy.set(None)


def test_a_warning_under_an_explicit_policy_fails(catches):
    class AlwaysWarns(Adam):
        def __setstate__(self, state):
            warnings.warn("the default will change", FutureWarning, stacklevel=1)
            super().__setstate__(state)

    catches("saving", AlwaysWarns, "warns under an explicit dtype policy", only="dtype-policy")


def test_a_default_cast_without_a_warning_fails(catches, monkeypatch):
    monkeypatch.setattr(warnings, "warn", lambda *args, **kwargs: None)
    catches("saving", Adam, "without a FutureWarning", only="dtype-policy")
