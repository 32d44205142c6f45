"""Reaching an optimizer's functional form without knowing its arguments."""

import inspect
import pkgutil
from typing import Any
from unittest import mock

from torch.optim import Optimizer

from reference_impls.signatures import get_signature


def through_functional(optimizer: Optimizer, functional: str) -> Any:
    """A context in which `step` calls `functional`, and leaves out the switches that are off."""
    function = pkgutil.resolve_name(functional)
    module: Any = inspect.getmodule(inspect.unwrap(type(optimizer).step))
    name = next(
        name
        for name, f in inspect.getmembers(module, inspect.isfunction)
        if "foreach" in inspect.getargs(inspect.unwrap(f).__code__).args
    )
    usual, taken = get_signature(getattr(module, name)), get_signature(function).parameters

    def forward(*args: Any, **kwargs: Any) -> None:
        given = usual.bind(*args, **kwargs).arguments
        off = {k for k in taken if given.get(k) is False and isinstance(taken[k].default, bool)}
        unset = {k for k in ("foreach", "fused") if given.get(k) is None}
        function(**{k: given[k] for k in given.keys() & taken.keys() - unset - off})

    return mock.patch.object(module, name, forward)
