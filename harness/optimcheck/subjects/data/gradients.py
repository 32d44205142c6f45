"""Giving parameters the gradients of a step: as a closure, and as that closure's source text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from optim_db import COMPLEX

from ...scenarios import objective
from ...scenarios.scenario import Param, Scenario, Step
from ..scripts import literals
from ..scripts.quoting import Names
from ..subject import Closure, Subject
from . import layouts, tensors
from .dtensors import placed


@dataclass
class Gradients:
    scenario: Scenario
    subject: Subject

    def closure(self, params: list[Tensor], step: Step, optimizer: Any = None) -> Closure:
        """A function that sets each gradient, and returns the loss if the subject evaluates one.

        Without an optimizer to zero them, gradients are assigned.
        """
        scenario, subject = self.scenario, self.subject
        if scenario.replies:
            return _replying(params[0], objective.replying(scenario.replies))

        by_backward = optimizer is not None and step.zero_grad is not None

        def closure() -> Tensor | None:
            loss, given, grads = 0.0, [], []
            if by_backward:
                optimizer.zero_grad(**step.zero_grad or {})
            for spec, param in zip(scenario.params, params, strict=False):
                if spec.frozen:
                    param.requires_grad_(spec.name in step.grads)
                if (values := step.grads.get(spec.name)) is None:
                    param.grad = None
                    continue
                if subject.evaluates_loss:
                    x = tensors.array(param)
                    loss += objective.losses(x, np.ma.filled(values, 0), scenario.rugged).sum()
                    values = objective.gradient(x, values, scenario.rugged)
                if step.added_decay:
                    values = values + step.added_decay * tensors.array(param)
                device = "cpu" if param.is_cpu else str(param.device)
                given.append(param)
                grad = tensors.tensor(values, spec.dtype, device, spec.grad_layout)
                if spec.placements:
                    grad = placed(grad, param.device_mesh, spec.placements, True)  # type: ignore[attr-defined]
                grads.append(grad.to(param.dtype) if self._changes_dtype else grad)
            if self._of_kind and grads:
                grads = self._of_kind(grads)
            for param, grad in zip(given, grads, strict=True):
                if by_backward:
                    param.backward(grad)
                else:
                    param.grad = layouts.with_graph(grad, param) if subject.differentiates else grad
            return torch.tensor(loss, dtype=torch.float64) if subject.evaluates_loss else None

        return closure

    def source(self, step: Step, names: Names) -> Iterator[str]:
        """The body of that function."""
        scenario = self.scenario
        if scenario.replies:
            name = scenario.params[0].name
            yield f"loss, slope = reply({name}.item())"
            yield from (f"{name}.grad = torch.full_like({name}, slope)", "return loss")
            return
        given = [param for param in scenario.params if param.name in step.grads]
        grads = [self._gradient_source(param, step, names) for param in given]
        if by_backward := step.zero_grad is not None:
            yield f"optimizer.zero_grad({', '.join(literals.keywords(step.zero_grad or {}))})"
        for param in (param for param in scenario.params if param.frozen):
            yield f"{param.name}.requires_grad_({param.name in step.grads})"
        yield from (f"{p.name}.grad = None" for p in scenario.params if p.name not in step.grads)
        if by_backward:
            yield from (f"{p.name}.backward({grad})" for p, grad in zip(given, grads, strict=True))
        elif self._of_kind and grads:
            places = ", ".join(f"{param.name}.grad" for param in given)
            yield f"[{places}] = {names.quoted(self._of_kind)}([{', '.join(grads)}])"
        else:
            yield from (f"{p.name}.grad = {grad}" for p, grad in zip(given, grads, strict=True))
        if self.subject.differentiates:
            graph = names.quoted(layouts.with_graph)
            yield from (f"{p.name}.grad = {graph}({p.name}.grad, {p.name})" for p in given)
        if self.subject.evaluates_loss:
            weights = ((p, np.ma.filled(step.grads[p.name], 0)) for p in given)
            terms = [f"{self._call(objective.losses, *pair, names)}.sum()" for pair in weights]
            yield f"return {' + '.join(terms) or 0.0}"

    def setup_source(self, names: Names) -> Iterator[str]:
        """The lines that must precede any such body."""
        if replies := self.scenario.replies:
            yield f"reply = {names.quoted(objective.replying)}({list(replies)!r})"

    def _gradient_source(self, param: Param, step: Step, names: Names) -> str:
        scenario, values = self.scenario, step.grads[param.name]
        # Arithmetic in float64 is done on the CPU, since some devices have none.
        computed = step.added_decay or self.subject.evaluates_loss
        moved = param.device != "cpu" and (
            computed or any(e.moves_to for e in scenario.between_steps)
        )
        if self.subject.evaluates_loss:
            grad = self._call(objective.gradient, param, values, names)
            grad = f"torch.view_as_complex({grad})" if param.dtype in COMPLEX else grad
        else:
            data, default = np.ma.getdata(values), scenario.default_dtype
            grad = literals.tensor(
                data, param.dtype, "cpu" if moved else param.device, None, default, names
            )
        if step.added_decay:
            wide = "complex128" if param.dtype in COMPLEX else "float64"
            decay = f"{step.added_decay!r} * {_on_cpu(param)}.to(torch.{wide})"
            grad = f"({grad}.to(torch.{wide}) + {decay})"
        if computed:
            grad += f".to(torch.{param.dtype})"
        if moved:
            grad += f".to({param.name}.device)"
        if self._changes_dtype:
            grad += f".to({param.name}.dtype)"
        if param.placements:
            grad = f"{names.quoted(placed)}({grad}, mesh, {list(param.placements)}, True)"
        return literals.laid_out(grad, values, param.dtype, param.device, param.grad_layout, names)

    @cached_property
    def _changes_dtype(self) -> bool:
        return any("dtype" in event.moves_to for event in self.scenario.between_steps)

    @property
    def _of_kind(self) -> Callable[[list[Tensor]], list[Tensor]] | None:
        return self.scenario.kind.gradients if "dense" in self.scenario.entry.gradients else None

    def _call(self, function: Callable[..., Any], param: Param, weights: Any, names: Names) -> str:
        """A call of one of `objective`'s functions, on a parameter as it then is."""
        x = _on_cpu(param)
        x = f"torch.view_as_real({x}.resolve_conj())" if param.dtype in COMPLEX else x
        data, default = np.ma.getdata(weights), self.scenario.default_dtype
        given = literals.tensor(data, "float64", "cpu", None, default, names)
        rugged = ", rugged=True" if self.scenario.rugged else ""
        return f"{names.quoted(function)}({x}.double().contiguous(), {given}{rugged})"


def _on_cpu(param: Param) -> str:
    return f"{param.name}.detach()" if param.device == "cpu" else f"{param.name}.detach().cpu()"


def _replying(param: Tensor, reply: Callable[[float], tuple[float, float]]) -> Closure:
    def closure() -> Tensor:
        loss, slope = reply(param.item())
        param.grad = torch.full_like(param, slope)
        return torch.tensor(loss, dtype=torch.float64)

    return closure
