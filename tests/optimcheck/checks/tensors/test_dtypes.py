import pytest
import torch
from torch.optim import SGD

NO_REFERENCE = {"reference": None, "axes": {"lr": [0.1, 0.2]}}


class StepsACopy(SGD):
    def step(self):
        for p in self.param_groups[0]["params"]:
            p.detach().float().sub_(p.grad, alpha=self.param_groups[0]["lr"])


class Overflows(SGD):
    def step(self):
        for p in self.param_groups[0]["params"]:
            p.grad = (p.grad * 1e6) / (p.grad * 1e6).abs()
        super().step()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_a_dtype_that_is_never_updated(passes, catches, dtype):
    passes("dtypes", SGD, dtype=dtype, **NO_REFERENCE)
    catches("dtypes", StepsACopy, "never updated", dtype=dtype, **NO_REFERENCE)


def test_an_update_that_is_lost_to_rounding_is_no_fault(run_check):
    result = run_check("dtypes", SGD, dtype="bfloat16", reference=None, axes={"lr": [1e-9, 2e-9]})
    assert (result.findings, result.verdict) == ([], "inconclusive")
    assert result.reason == "no parameter moves"


def test_a_dtype_that_is_all_nan(run_check, catches):
    assert not run_check("dtypes", Overflows, dtype="bfloat16", **NO_REFERENCE).findings
    catches("dtypes", Overflows, "every element is NaN", dtype="float16", **NO_REFERENCE)


def test_a_table_in_the_default_dtype(catches):
    class Faulty(SGD):
        def step(self):
            for p in self.param_groups[0]["params"]:
                p.grad.float() @ torch.eye(p.shape[1])
            super().step()

    catches("dtypes", Faulty, "RuntimeError", only="as-default", dtype="bfloat16", **NO_REFERENCE)
