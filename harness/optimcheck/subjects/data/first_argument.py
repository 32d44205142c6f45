"""What a constructor gets in place of a plain list of tensors. Scripts quote these functions."""

from collections.abc import Callable
from typing import Any

import torch

from optim_db.options import Options


def with_group_keys(params: Any, keys: Options) -> Any:
    """Groups that have these keys. What is no list of parameters is left for it to refuse."""
    if not (isinstance(params, list) and params):
        return params
    groups = params if isinstance(params[0], dict) else [{"params": params}]
    return [{**keys, **group} for group in groups]


def nn_parameter_list(params: Any) -> list[Any]:
    """The same tensors, each made an `nn.Parameter` in place, since others hold them too."""
    listed = list(params)
    for p in listed:
        if type(p) is torch.Tensor:
            p.__class__ = torch.nn.Parameter
        elif not isinstance(p, torch.nn.Parameter):
            p._is_param = True  # as nn.Parameter marks a subclass, such as a DTensor
    return listed


def model_of(params: Any) -> torch.nn.Module:
    """A module that holds the parameters, under names that their shapes have in real models."""
    layers = torch.nn.ModuleList()
    for p in nn_parameter_list(params):
        kind, name = {0: ("gate", "scale"), 1: ("mlp", "bias"), 2: ("mlp", "weight")}.get(
            p.ndim, ("conv", "weight")
        )
        layers.append(torch.nn.ModuleDict({kind: (layer := torch.nn.Module())}))
        layer.register_parameter(name, p.requires_grad_())  # else some leave it out for good
    return layers


def named_parameters(params: Any) -> list[Any]:
    return list(model_of(params).named_parameters())


#: By an entry's `takes`.
ADAPTERS: dict[str, Callable[[Any], Any]] = {
    "nn_parameter_list": nn_parameter_list,
    "named_parameters": named_parameters,
    "model": model_of,
}
