"""Repairs of `load_state_dict`."""

import copy
from collections.abc import Iterator
from typing import Any


def contents(item: Any) -> Iterator[Any]:
    """An object, and all that its dicts and lists hold."""
    yield item
    if isinstance(item, dict | list | tuple):
        for inner in item.values() if isinstance(item, dict) else item:
            yield from contents(inner)


def identity(item: Any) -> Any:
    """What two objects have in common if a change to one is a change to the other."""
    dense = str(getattr(item, "layout", None)) == "torch.strided"
    return (dense and item.data_ptr()) or id(item)


def unshared(item: Any) -> Any:
    if hasattr(item, "__tensor_flatten__"):  # a tensor made of others may lack `clone`
        names, context = item.__tensor_flatten__()
        parts = {name: unshared(getattr(item, name)) for name in names}
        return type(item).__tensor_unflatten__(parts, context, item.shape, item.stride())
    return item.detach().clone() if hasattr(item, "grad") else copy.deepcopy(item)


def shared_state(optimizer: Any, load: Any) -> None:
    """The loaded state holds the very tensors of the checkpoint."""
    load()
    params = {id(p) for group in optimizer.param_groups for p in group["params"]}
    saved = {identity(item) for item in contents(load.args[-1])}
    holders, seen = [vars(optimizer)], set(params)
    for holder in holders:  # which grows
        for key, item in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
            if id(item) not in params and identity(item) in saved:
                holder[key] = unshared(item)
            elif id(item) not in seen:
                seen.add(id(item))
                inner = vars(item) if hasattr(item, "param_groups") else item  # one that it wraps
                if isinstance(inner, dict | list):
                    holders.append(inner)


def scalar_state(optimizer: Any, load: Any) -> None:
    """Each scalar is the saved one, cast to its parameter's dtype."""
    load()
    params = [p for group in optimizer.param_groups for p in group["params"]]
    for index, saved in load.args[-1]["state"].items():
        state = optimizer.state[params[index]]
        for key in saved.keys() & {"eta", "mu", "mu_product"}:
            if hasattr(saved[key], "to") and state[key] == saved[key].to(state[key]):
                state[key] = saved[key].to(state[key].device, copy=True)


def strings(optimizer: Any, load: Any) -> None:
    """Each string has become the text of a generator."""
    load()
    params = [p for group in optimizer.param_groups for p in group["params"]]
    for index, p in enumerate(params):
        state = optimizer.state.get(p, {})
        for key, value in load.args[-1]["state"].get(index, {}).items():
            if isinstance(value, str) and str(state.get(key)).startswith("<generator object"):
                state[key] = value


def step_device(optimizer: Any, load: Any) -> None:
    """`step` is on the device that it was saved from."""
    load()
    for p, state in optimizer.state.items():
        state["step"] = state["step"].to(p.device)
