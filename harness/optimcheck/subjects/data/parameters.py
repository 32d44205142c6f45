"""A scenario's parameters, as tensors and as source text."""

from collections.abc import Iterator

from torch import Tensor

from ...scenarios.scenario import Scenario
from ..scripts import literals
from ..scripts.quoting import Names
from . import tensors
from .dtensors import placed


def parameters(scenario: Scenario) -> list[Tensor]:
    # A clone has storage of torch's own: aligned, and free to be resized.
    values = [
        tensors.laid_out(tensors.tensor(p.value, p.dtype, p.device).clone(), p.layout)
        for p in scenario.params
    ]
    if any(p.placements for p in scenario.params):
        from torch.distributed.device_mesh import init_device_mesh

        mesh = init_device_mesh(scenario.params[0].device, scenario.mesh)
        pairs = zip(scenario.params, values, strict=True)
        values = [placed(t, mesh, p.placements) if p.placements else t for p, t in pairs]
    return as_parameters(scenario, values)


def parameters_source(scenario: Scenario, names: Names) -> Iterator[str]:
    values = [
        literals.tensor(p.value, p.dtype, p.device, p.layout, scenario.default_dtype, names)
        for p in scenario.params
    ]
    if any(p.placements for p in scenario.params):
        shape = f"{scenario.params[0].device!r}, {scenario.mesh}"
        yield f"mesh = torch.distributed.device_mesh.init_device_mesh({shape})"
        values = [
            f"{names.quoted(placed)}({value}, mesh, {list(p.placements)})"
            if p.placements
            else value
            for p, value in zip(scenario.params, values, strict=True)
        ]
    if scenario.kind.parameters:
        yield from as_parameters_source(scenario, f"[{', '.join(values)}]", names)
    else:
        for param, value in zip(scenario.params, values, strict=True):
            yield f"{param.name} = {value}{_leaf_source(scenario)}"
        yield from _freezing_source(scenario)


def as_parameters(scenario: Scenario, values: list[Tensor]) -> list[Tensor]:
    """Make tensors into parameters of the scenario's kind."""
    if scenario.kind.parameters:
        values = scenario.kind.parameters(values)
    pairs = zip(scenario.params, values, strict=True)
    return [t.requires_grad_(_requires_grad(scenario) and not spec.frozen) for spec, t in pairs]


def as_parameters_source(scenario: Scenario, values: str, names: Names) -> Iterator[str]:
    if scenario.kind.parameters:
        values = f"{names.quoted(scenario.kind.parameters)}({values})"
    yield f"{listed(scenario)} = [t{_leaf_source(scenario)} for t in {values}]"
    yield from _freezing_source(scenario)


def _freezing_source(scenario: Scenario) -> Iterator[str]:
    return (f"{param.name}.requires_grad_(False)" for param in scenario.params if param.frozen)


def _requires_grad(scenario: Scenario) -> bool:
    # A differentiable step may not write to a leaf that requires grad.
    return not scenario.options.get("differentiable")


def _leaf_source(scenario: Scenario) -> str:
    return ".requires_grad_()" if _requires_grad(scenario) else ""


def listed(scenario: Scenario) -> str:
    """The parameters' variables in a script, as a list: "[p0, p1]"."""
    return f"[{', '.join(param.name for param in scenario.params)}]"
