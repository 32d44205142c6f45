"""A real model, with gradients from its own backward pass, trains as plain tensors do."""

from collections.abc import Iterator
from typing import Any

import torch

from ...core.cell import Cell
from ...judging.laws import Asserts, Case
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, Params, StepWith
from ..shared.network import loss_of, network
from ..shared.registry import check, needs_graph


def no_dense_gradients(cell: Cell) -> str | None:
    return None if "dense" in cell.entry.gradients else "the model's gradients are dense"


@check(full=("float32",), unless=[no_dense_gradients, needs_graph])
def model(cell: Cell) -> Iterator[Case]:
    entry, keys = cell.entry, subject_of(cell.entry).group_keys
    arguments = {"steps": 2, "ndim": entry.ndim, "keys": keys}
    bare = builders.build(cell, builders.richest(cell), shapes=[(2, 2)])
    yield Case("module", bare, Asserts(trains_a_module, arguments, any_options=True))


def trains_a_module(
    params: Params, build: Build, step: StepWith, steps: int, ndim: int | None, keys: Any
) -> None:
    torch.manual_seed(0)
    module = network().to(params[0].device)
    answers: list[Any] = []
    weights = [p for p in module.parameters() if ndim in (None, p.ndim)]
    plain = [p.detach().clone().requires_grad_(p.requires_grad) for p in weights]
    optimizer, twin = build(weights if keys else (p for p in weights)), build(plain)

    def backward() -> Any:
        module.zero_grad()
        # oneDNN would take 13 MiB to compile kernels for so small a model.
        with torch.enable_grad(), torch.backends.mkldnn.flags(False):
            (loss := loss_of(module, batch)).backward()
        answers.append((loss.detach(), [p.grad if p.grad is None else p.grad + 0 for p in weights]))
        return loss.detach()

    def the_same() -> Any:
        loss, grads = answers.pop(0)
        for p, grad in zip(plain, grads, strict=True):
            p.grad = grad
        return loss

    for batch in range(steps):  # noqa: B007
        step(optimizer, backward)
        step(twin, the_same)
        assert all(
            torch.allclose(a, b, 1e-4, 1e-6, True) for a, b in zip(weights, plain, strict=True)
        ), "a module's parameters, from a generator, train otherwise than a list of plain tensors"
