"""Values as Python source."""

from collections.abc import Mapping
from keyword import iskeyword
from typing import Any

import numpy as np
import torch

from optim_db import COMPLEX, AsTensor

from ...core.formats import rounded
from ...scenarios.scenario import Array
from ..data import layouts
from .quoting import Names

#: Nobody reads a longer list of numbers, so no time is spent on shortening them.
MOST_READABLE = 256


def tensor(
    values: Array, dtype: str, device: str, layout: str | None, default_dtype: str, names: Names
) -> str:
    """An expression for what `tensors.tensor` makes."""
    data = np.ma.getdata(values)
    numbers = _shortest(data, dtype) if data.size <= MOST_READABLE else data
    if dtype in COMPLEX:
        numbers = np.asarray(numbers[..., 0] + 1j * numbers[..., 1])
    details = "" if dtype == default_dtype else f", dtype=torch.{dtype}"
    details += "" if device == "cpu" else f", device={device!r}"
    if numbers.size != 1 and len(np.unique(numbers)) <= 1:
        first = numbers.flat[0].item() if numbers.size else 0.0
        dense = f"torch.full({list(numbers.shape)}, {first!r}{details})"
    else:
        dense = f"torch.tensor({numbers.tolist()!r}{details})"
    return laid_out(dense, values, dtype, device, layout, names)


def laid_out(
    dense: str, values: Array, dtype: str, device: str, layout: str | None, names: Names
) -> str:
    """An expression for a dense tensor in a layout, and sparse if `values` is masked."""
    if not np.ma.isMaskedArray(values):
        return f"{names.quoted(getattr(layouts, layout))}({dense}).detach()" if layout else dense
    sparse = names.quoted(getattr(layouts, layout or "coalesced"))
    absent = np.ma.getmaskarray(values)
    present = ~(absent[..., 0] if dtype in COMPLEX else absent)
    where = "" if device == "cpu" else f", device={device!r}"
    return f"{sparse}({dense}, torch.tensor({present.tolist()}, dtype=bool{where}))"


def _shortest(data: Array, dtype: str) -> Any:
    """The numbers with the fewest digits that round to the same."""
    shortest = data
    for digits in (9, 6, 4, 3, 2):
        short = np.reshape([float(f"{x:.{digits}g}") for x in data.flat], data.shape)
        shortest = np.where(rounded(short, dtype) == data, short, shortest)
    return shortest


def option(value: Any, device: str = "cpu") -> str:
    if isinstance(value, AsTensor):
        if isinstance(value.value, tuple):
            return f"({', '.join(option(part, device) for part in value.parts)})"
        place = "" if device == "cpu" else f", device={device!r}"
        return f"torch.tensor({value.data!r}, dtype=torch.float32{place})"
    if isinstance(value, type):
        name = value.__name__
        return f"torch.optim.{name}" if hasattr(torch.optim, name) else name
    if isinstance(value, tuple) and any(isinstance(item, type) for item in value):
        return f"({', '.join(map(option, value))})"
    return repr(value)


def keywords(options: Mapping[str, Any], device: str = "cpu") -> list[str]:
    return [
        f"{name}={option(value, device)}"
        if name.isidentifier() and not iskeyword(name)
        else f"**{{{name!r}: {option(value, device)}}}"
        for name, value in options.items()
    ]
