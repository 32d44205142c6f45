"""Triton's kernels on a CPU, under its interpreter."""

import importlib.util
import os
import sys
from functools import cache

from optim_db import Impl
from optim_db.impls import INTERPRETED_DTYPES

SWITCH = "TRITON_INTERPRET"


@cache
def installed() -> bool:
    return importlib.util.find_spec("triton") is not None


def interpret() -> None:
    """Triton reads the switch as each kernel is defined, so this must precede their import."""
    if "triton" not in sys.modules and installed():
        os.environ.setdefault(SWITCH, "1")


def obstacle(impl: Impl, device: str, dtype: str = "float32") -> str | None:
    """Why an implementation's kernels cannot run here, if they are Triton's."""
    if not impl.triton:
        return None
    if not installed():
        return "Triton is not installed"
    if device != "cpu":
        return None
    if os.environ.get(SWITCH) != "1":
        return f"on a CPU, Triton needs {SWITCH}=1 before it is imported; run with --device cpu"
    return (
        None
        if dtype in INTERPRETED_DTYPES
        else f"Triton's interpreter cannot be trusted with {dtype}"
    )
