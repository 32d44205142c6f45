"""A parameter steps as it would alone, whatever is beside it."""

from collections.abc import Iterator
from dataclasses import replace

from optim_db.devices import device_type

from ...core.cell import Cell
from ...judging.laws import Case, MatchesTwin, MovesWithItsTwin
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.host.machine import BUILD
from ..shared import builders
from ..shared.registry import check

#: For which steps and parameters the gradient is `None`.
ABSENCES = {
    "missing on one step": lambda step, name: name == "p0" and step == 2,
    "late": lambda step, name: name == "p1" and step <= 2,
    "none on the first step": lambda step, name: step == 1,
}


def coupled(cell: Cell) -> str | None:
    return "one parameter's update depends on the others" if cell.entry.couples_parameters else None


@check(full=("float32", "bfloat16", "complex64"), unless=[coupled], at_shapes=True)
def independence(cell: Cell) -> Iterator[Case]:
    law = MatchesTwin("the parameter alone", each_alone)
    # Whether steps are counted by parameter or by group, these hold.
    counted_by_group = [
        MatchesTwin("the parameter alone, with a gradient on every step", _steady),
        MatchesTwin("the parameters in reverse order", transforms.in_reverse_order),
        MovesWithItsTwin(law),
    ]
    for index, options in enumerate(builders.rich(cell)):
        pair = builders.build(cell, options, shapes=[(5, 3), (7,)])
        for name, absent in ABSENCES.items():
            scenario = transforms.without_grads(pair, absent)
            yield Case(
                f"{name.replace(' ', '-')}-{index}",
                transforms.with_tags(scenario, {"gradient": name}),
                law,
                # If no parameter has a gradient, all ways of counting agree with its twin.
                habit="step_count" if _steady(scenario) else None,
                otherwise=counted_by_group,
            )

    richest = builders.richest(cell)
    tensor_lr = builders.as_tensors(cell, {"lr": richest.get("lr")})
    if tensor_lr and cell.entry.reference and cell.implementation.kernels == "foreach":
        # Each parameter's rate then comes from the tensor and from a step count of its own.
        pair = builders.build(cell, {**richest, **tensor_lr}, shapes=[(5, 3), (3, 2)])
        late = transforms.without_grads(pair, ABSENCES["late"])
        tagged = transforms.with_tags(late, {"gradient": "late"})
        yield Case("late-tensor-lr", tagged, law, habit="step_count", otherwise=counted_by_group)

    if not cell.entry.reference:  # which would have judged each config
        for index, scenario in enumerate(builders.ordinary(cell)):
            yield Case(f"config-{index}", scenario, law)

    # What an optimizer derives from a dtype shows best in the plainest config, and with defaults.
    others = [
        dtype
        for dtype in ("bfloat16", "complex64", "float64", "float16")
        if dtype != cell.dtype
        and replace(cell, dtype=dtype).supported
        and dtype in device_type(cell.device).dtypes
    ]
    mixed = (
        [builders.plainest(cell), *([] if cell.brief else builders.rich(cell))] if others else []
    )
    for index, options in enumerate(mixed):
        dtypes = [cell.dtype, *others[0 if cell.full else -2 :]]
        params = builders.parameters(cell, [(67,), *[(3, 2)] * (len(dtypes) - 1)], dtypes=dtypes)
        scenario = builders.build(cell, options, params=params)
        yield Case(f"dtypes-{index}", scenario, law)
        if not index or cell.full:
            yield Case(f"dtypes-reversed-{index}", transforms.in_reverse_order(scenario), law)

    empty = builders.build(cell, richest, shapes=[(0,), (7,)])
    if not cell.brief:
        yield Case("empty", empty, law)
    if cell.device != "cpu" and cell.implementation.exists_on("cpu", BUILD):
        first, second, third = builders.parameters(cell, [(5, 3), (7,), (4,)])
        split = (first, replace(second, device="cpu"), third)
        yield Case(
            "devices",
            builders.build(cell, richest, params=split, tags={"beside": "other devices"}),
            law,
        )


def each_alone(scenario: Scenario) -> list[Scenario]:
    return [transforms.only(scenario, [param.name]) for param in scenario.params]


def _steady(scenario: Scenario) -> list[Scenario]:
    """Each parameter alone, of those that have a gradient on every step."""
    return [alone for alone in each_alone(scenario) if all(step.grads for step in alone.steps)]
