"""An average under test: how it is built, updated and read. Scripts quote these functions."""

import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import Module

from optim_db import AverageInfo
from optim_db.options import Options, spelt

from .routine import UNDER_TEST, Readings, Routine

#: The fixtures.
type Attach = Callable[..., Any]
type Update = Callable[[Any, Module, int], None]
type Kept = Callable[[Any], Any]

#: Of the readings that are the model's own tensors.
MODEL = "the model's "
STEPS = 5


def routine(
    entry: AverageInfo,
    options: Options,
    dtype: str,
    device: str,
    extra: str = "",
    steps: int = STEPS,
) -> Routine:
    """A plain run, on a model that may have one of `new_model`'s extras."""
    options = {**entry.kwargs, **options}
    first = "model" if entry.takes == "model" else "model.parameters()"
    fixtures = f"""\
def attach(model, **changes):
    return {UNDER_TEST}({first}, **dict({spelt(options)}) | changes)
def update(average, model, step):
    {entry.update}
def kept(average):
    return average.{entry.keeps}
"""
    arguments = {"design": (dtype, device, extra), "steps": steps}
    tags = {"the model has": extra} if extra else {}
    return Routine(entry, options, fixtures, averaged, arguments, tags)


def new_model(dtype: str, device: str, extra: str) -> Module:
    def empty(*shape: int, dtype: str = dtype) -> Any:
        return torch.zeros(shape, dtype=getattr(torch, dtype), device=device)

    model = Module()
    if extra == "a frozen weight":  # first, so that leaving it out shifts the others
        model.frozen = torch.nn.Parameter(empty(5, 7) + 0.75, requires_grad=False)
    model.weight, model.bias = torch.nn.Parameter(empty(5, 7)), torch.nn.Parameter(empty())
    if extra == "tied weights":
        model.tied = model.weight
    elif extra == "two dtypes":
        model.other = torch.nn.Parameter(empty(3, dtype="bfloat16"))
    elif extra == "a float buffer":
        model.register_buffer("mean", empty(3))
    elif extra == "a counter":
        model.register_buffer("count", empty(dtype="long"))
    elif extra == "constant integers":
        model.register_buffer("positions", torch.arange(512, device=device))
    elif extra == "a constant mask":
        model.register_buffer("mask", torch.arange(4, device=device) > 1)
    return moved(model, 0)


def moved(model: Module, step: int) -> Module:
    """The model as training has left it after that step."""
    for name, tensor in (*model.named_parameters(), *model.named_buffers()):
        angles = torch.arange(tensor.numel(), dtype=torch.float64) * 1.3 + 2.1 * step + len(name)
        if name == "count":
            tensor.fill_(100 * step**2)
        elif name not in ("frozen", "positions", "mask"):
            values = (1j * angles).exp() if tensor.is_complex() else angles.cos()
            tensor.detach().copy_(values.view_as(tensor))
    return model


def tensors_of(holder: Any, model: Module) -> dict[str, Any]:
    if isinstance(holder, Module):
        return dict([*holder.named_parameters(), *holder.named_buffers()])
    if isinstance(holder, dict):
        return holder
    names = dict(model.named_parameters())
    trained = [name for name, p in names.items() if p.requires_grad]
    return dict(zip(trained if len(holder) == len(trained) else names, holder, strict=False))


def averaged(attach: Attach, update: Update, kept: Kept, design: Any, steps: int) -> Readings:
    model = new_model(*design)
    return train(attach(model), model, update, kept, 0, steps)


def train(
    average: Any, model: Module, update: Update, kept: Kept, done: int, last: int
) -> Readings:
    """The tensors of both after `done` updates, and after each of the others."""
    readings = []
    for step in range(done, last + 1):
        given = tensors_of(moved(model, step), model)
        seen = {MODEL + name: tensor.detach().clone() for name, tensor in given.items()}
        if step > done:
            update(average, model, step)
        own = tensors_of(kept(average), model)
        readings.append(seen | {name: tensor.detach().clone() for name, tensor in own.items()})
    return readings


def weights_in(readings: Readings) -> list[float]:
    """For each update, the share of the way to the model that the average went."""
    weights = []
    for before, after in itertools.pairwise(readings):
        # The average may have another dtype than the model, and `*` promotes where `@` does not.
        gap, move = after[f"{MODEL}weight"] - before["weight"], after["weight"] - before["weight"]
        weights.append(float((move * gap).sum() / (gap * gap).sum()))
    return weights
