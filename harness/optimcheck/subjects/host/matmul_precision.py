"""Set the precision of float32 matrix products, and restore what either of torch's APIs set."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

_C: Any = torch._C
#: The (backend, operator) pairs behind `fp32_precision`, from torch 2.9. "none" inherits.
_SETTINGS = (
    (("generic", "all"), ("cuda", "matmul"), ("mkldnn", "matmul"))
    if hasattr(_C, "_get_fp32_precision_getter")
    else ()
)


@contextlib.contextmanager
def use_matmul_precision(precision: str) -> Iterator[None]:
    """Call `torch.set_float32_matmul_precision(precision)` for the duration of the context."""
    saved = {setting: _C._get_fp32_precision_getter(*setting) for setting in _SETTINGS}
    # The older getter raises if `fp32_precision` contradicts it, which "ieee" never does.
    for setting in _SETTINGS[1:]:
        _C._set_fp32_precision_setter(*setting, "ieee")
    saved_precision = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(precision)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(saved_precision)
        for setting, value in saved.items():
            _C._set_fp32_precision_setter(*setting, "none")
            if _C._get_fp32_precision_getter(*setting) != value:
                _C._set_fp32_precision_setter(*setting, value)
