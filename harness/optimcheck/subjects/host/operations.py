"""Noting what kinds of torch operation a piece of code uses."""

import re
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_DRAWING = re.compile("rand|bernoulli|normal_?$|uniform_")


class Operations(TorchFunctionMode):
    def __init__(self) -> None:
        self.names: set[str] = set()
        #: Of the results.
        self.dtypes: set[torch.dtype] = set()
        #: Some operation made fewer numbers out of more, as a norm does.
        self.reduces = False
        #: The elements of the largest result.
        self.largest = 0

    @property
    def draws(self) -> bool:
        """Whether some operation drew random numbers."""
        return any(map(_DRAWING.match, self.names))

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self.names.add(name := getattr(func, "__name__", ""))
        if isinstance(result, Tensor):
            self.dtypes.add(result.dtype)
            self.largest = max(self.largest, result.numel())
            computed = result.is_floating_point() and not name.startswith(("new_", "__get"))
            self.reduces |= computed and any(
                isinstance(arg, Tensor) and arg.numel() > result.numel() for arg in args
            )
        return result
