"""From a scenario's arrays to tensors, and back."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from optim_db import COMPLEX, AsTensor
from optim_db.dtypes import real_dtype
from optim_db.options import Options

from ...core.errors import HarnessError
from ...scenarios.scenario import Array
from . import dtensors, layouts

_NUMPY_FLOATS = (torch.float32, torch.float64, torch.float16)


def tensor(values: Array, dtype: str, device: str, layout: str | None = None) -> Tensor:
    """A new tensor, sparse if `values` is masked."""
    if isinstance(values, np.ma.MaskedArray):
        absent = np.ma.getmaskarray(values)
        present = ~torch.tensor(absent[..., 0] if dtype in COMPLEX else absent, device=device)
        sparse: Tensor = getattr(layouts, layout or "coalesced")(
            tensor(values.data, dtype, device), present
        )
        return sparse
    if dtype in COMPLEX:
        parts = values.astype(real_dtype(dtype), order="C")
        dense = torch.from_numpy(parts.view(dtype).reshape(parts.shape[:-1]))
    elif dtype == "bfloat16":
        dense = torch.from_numpy(np.array(values, np.float32, order="C")).bfloat16()
    else:
        dense = torch.from_numpy(np.array(values, dtype, order="C"))
    return laid_out(dense if device == "cpu" else dense.to(device), layout)


def laid_out(dense: Tensor, layout: str | None) -> Tensor:
    return getattr(layouts, layout)(dense).detach() if layout else dense


def array(value: Any) -> Any:
    """A float64 copy of a parameter or of an item of state; `None` if it is not numeric."""
    if isinstance(value, Tensor):
        try:
            return _numbers(value)
        except Exception as error:
            what = f"a {type(value).__name__} of {value.dtype}"
            advice = "if it is state, list its key in the entry's scratch_state"
            raise HarnessError(f"optimcheck cannot read {what} ({error}); {advice}") from error
    if isinstance(value, int | float):
        return np.array(value, np.float64)
    if isinstance(value, list):
        items = [array(item) for item in value]
        if all(item is not None for item in items) and len({np.shape(item) for item in items}) <= 1:
            return np.array(items, np.float64)
    return None


def _numbers(tensor: Tensor) -> Any:
    if type(tensor) is not Tensor or tensor.is_quantized:
        tensor = _plain(dtensors.whole(tensor))
    if tensor.layout is not torch.strided:
        tensor = tensor.to_dense()
    dtype = tensor.dtype
    if not tensor.ndim and not dtype.is_complex:
        return np.array(tensor.item(), np.float64)
    if dtype.is_floating_point and dtype not in _NUMPY_FLOATS:
        tensor = tensor.float()
    numbers = tensor.numpy(force=True)
    if dtype.is_complex:
        parts = numbers.astype(np.complex128, order="C").reshape(-1).view(np.float64)
        return parts.reshape(*numbers.shape, 2)
    return numbers.astype(np.float64, order="C")


def _plain(tensor: Tensor) -> Tensor:
    """The values that a quantised tensor, or one of a subclass, stands for."""
    if tensor.is_quantized or type(tensor).dequantize is not Tensor.dequantize:
        return tensor.dequantize()
    wraps_others = type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__
    if not wraps_others:
        return tensor.detach().as_subclass(Tensor)
    plain = torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    plain.copy_(tensor.detach())
    return plain


def device_of_options(options: Options, device: str) -> str:
    """Where options that are tensors must be, for parameters on `device`."""
    return device if options.get("capturable") or options.get("fused") else "cpu"


def arguments(options: Options, device: str) -> dict[str, Any]:
    """Keyword arguments, with real tensors for those that are given as tensors."""
    device = device_of_options(options, device)

    def argument(value: Any) -> Any:
        if not isinstance(value, AsTensor):
            return tuple(map(argument, value)) if type(value) is tuple else value
        if isinstance(value.value, tuple):
            return tuple(map(argument, value.parts))
        return torch.tensor(value.data, dtype=torch.float32, device=device)

    return {name: argument(value) for name, value in options.items()}
