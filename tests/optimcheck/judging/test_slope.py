import pytest
from torch.optim import Adam

PLAIN = {"axes": {"lr": [0.1], "betas": [(0.85, 0.95)], "eps": [1e-2]}}


@pytest.mark.parametrize(("dtype", "error"), [("bfloat16", 0.05), ("float16", 0.005)])
def test_sees_an_error_of_scale_that_no_single_element_shows(catches, misreading, dtype, error):
    faulty = misreading(Adam, lambda group: {"lr": group["lr"] * (1 + error)})
    catches("reference", faulty, "the update is out of scale", only="slope", dtype=dtype, **PLAIN)
