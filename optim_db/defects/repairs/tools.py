"""What repairs are written with."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any

type Call = Callable[[], Any]
type Snapshot = list[tuple[Any, Any, Any]]


def stepping(optimizer: Any) -> list[tuple[Any, Any, Any]]:
    """Each parameter that has a gradient, with its group and its state."""
    groups = optimizer.param_groups
    return [(p, g, optimizer.state[p]) for g in groups for p in g["params"] if p.grad is not None]


def close(got: Any, value: Any, roundings: float = 4) -> Any:
    """Where `got` is `value`, to within a few roundings of the tensor's largest element."""
    unit = {"torch.bfloat16": 2**-8, "torch.float16": 2**-11}.get(str(got.dtype), 2**-24)
    largest = value.abs().nan_to_num(0, 0, 0).max() if value.numel() else 0
    return (got - value).abs() <= roundings * unit * largest


def mend(tensor: Any, where: Any, right: Any) -> None:
    """Give some elements of a tensor their right values."""
    tensor.detach().copy_(right.to(tensor.dtype).where(where, tensor.detach()))


def snapshot(optimizer: Any) -> Snapshot:
    found = stepping(optimizer)
    return [(p, p.detach().clone(), copy.deepcopy(state)) for p, _, state in found]


def restore(optimizer: Any, saved: Snapshot) -> None:
    for p, value, state in saved:
        p.detach().copy_(value)
        optimizer.state[p] = copy.deepcopy(state)


@contextlib.contextmanager
def with_groups(optimizer: Any, groups: list[Any]) -> Iterator[None]:
    usual, optimizer.param_groups = optimizer.param_groups, groups
    try:
        yield
    finally:
        optimizer.param_groups = usual


@contextlib.contextmanager
def with_parameters(optimizer: Any, others: dict[Any, Any]) -> Iterator[None]:
    """Give it other tensors in place of its parameters, for a while."""

    def swap(new: dict[Any, Any]) -> None:
        for group in optimizer.param_groups:
            group["params"][:] = [new[p] for p in group["params"]]
        for p in new.keys() & optimizer.state.keys():
            optimizer.state[new[p]] = optimizer.state.pop(p)

    swap(others)
    try:
        yield
    finally:
        swap({other: p for p, other in others.items()})


def changed(optimizer: Any, **options: Any) -> list[Any]:
    """Its groups, with other options."""
    return [{**group, **options} for group in optimizer.param_groups]


def outcomes(optimizer: Any, step: Call, *variants: list[Any]) -> list[Snapshot]:
    """What a step would leave with each list of groups. The optimizer is left as it was."""
    start, results = snapshot(optimizer), []
    for groups in variants:
        with with_groups(optimizer, groups):
            step()
        results.append(snapshot(optimizer))
        restore(optimizer, start)
    return results


def step_as_if(optimizer: Any, step: Call, wrong: list[Any], right: list[Any]) -> None:
    """Step. Whatever ends as it would in the `wrong` groups is given the result of the `right`."""
    mistaken, proper = outcomes(optimizer, step, wrong, right)
    step()
    pairs = zip(mistaken, proper, strict=True)
    same = (good for (p, value, _), good in pairs if p.detach().allclose(value, 0, 0, True))
    restore(optimizer, list(same))
