import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from optimcheck.core.formats import FORMATS, format_of, rounded


def by_torch(values, dtype):
    return torch.tensor(values, dtype=torch.float64).to(getattr(torch, dtype)).double().numpy()


@pytest.mark.parametrize("dtype", FORMATS)
def test_the_constants_are_torchs(dtype):
    info, number_format = torch.finfo(getattr(torch, dtype)), FORMATS[dtype]
    assert number_format.unit == info.eps / 2
    assert number_format.tiny == info.smallest_normal * info.eps
    assert number_format.largest == info.max


def test_a_complex_dtype_has_the_format_of_its_parts():
    assert format_of("complex64") is FORMATS["float32"]
    assert format_of("complex128") is FORMATS["float64"]


@pytest.mark.parametrize("dtype", FORMATS)
@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(data=st.data())
def test_rounding_agrees_with_torch(dtype, data):
    # torch rounds to half precision by way of float32, so start from there.
    largest = min(FORMATS[dtype].largest, FORMATS["float32"].largest)
    values = data.draw(st.lists(st.floats(-largest, largest, width=32), max_size=20))
    assert np.array_equal(rounded(values, dtype), by_torch(values, dtype))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_tie_goes_to_even_as_in_torch(dtype):
    every = torch.arange(2**15, dtype=torch.int32).short().view(getattr(torch, dtype)).double()
    every = every[every.isfinite()].numpy()
    ties = (every[:-1] + every[1:]) / 2
    assert np.array_equal(rounded(every, dtype), every)
    assert np.array_equal(rounded(ties, dtype), by_torch(ties, dtype))
