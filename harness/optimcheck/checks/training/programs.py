"""Whatever a training loop does, to whatever parameters, the optimizer takes the right steps."""

from collections.abc import Iterator
from dataclasses import replace

from optim_db import COMPLEX, DTYPES, HALF

from ...core.cell import Cell
from ...judging.following import can_follow
from ...judging.laws import Case, Law, MatchesReference, MatchesTwin, Skipped, StaysFinite
from ...results.verdicts import LEFT_OUT
from ...scenarios import transforms
from ...scenarios.scenario import ParameterKind, Scenario, Step, StepMode
from ...subjects.runner import run
from ..shared import builders, variations
from ..shared.registry import check
from ..space.points import Point, own_points, shared_points

GATE = tuple(dtype for dtype in DTYPES if dtype != "complex128")
#: The first points hold the most new pairs: so many hold 19 in 20 of a class of torch.optim's.
MOST_AMONG_MANY = 20
LATER = Skipped("a run of many optimizers leaves this to --check programs", LEFT_OUT)
#: The checks that show plainly a fault which needs only options, a dtype or an implementation.
OF_ARITHMETIC = (
    "reference", "impl_parity", "complex", "maximize", "weight_decay", "dtypes", "options",
)  # fmt: skip


def unpromised(cell: Cell) -> str | None:
    own_way = cell.dtype in COMPLEX and "complex" in cell.entry.conventions
    return "it treats complex parameters in its own way" if own_way else None


@check(gate=GATE, full=DTYPES, unless=[unpromised], held=True)
def programs(cell: Cell) -> Iterator[Case]:
    dtypes = [dtype for dtype in GATE if not unpromised(replace(cell, dtype=dtype))]
    points = {"program": shared_points(cell, dtypes)}
    # A filter may have left out the cells that share the pairs with this one.
    if cell.full or cell.settings.impls or cell.settings.dtypes:
        points["own"] = own_points(cell)
    for stem, own in points.items():
        for point in own:
            label = f"{stem}-{point.number}"
            if point.number < MOST_AMONG_MANY or cell.among_few or cell.standalone:
                yield _case(label, point)
            else:
                yield Case(label, builders.build(cell, {}), LATER, levels=point.levels)


def _case(label: str, point: Point) -> Case:
    scenario, applied = variations.as_it_behaves(point.scenario()), list(point.applied())
    checks = [name for dimension, _ in applied for name in dimension.checks]
    law = _best_law(scenario)
    if not scenario.entry.reference:
        guessed = any(level.guessed for _, level in applied)
        if guessed and (crash := run(scenario).crash):
            if not variations.is_its_fault(variations.Variation({}), crash):
                law = Skipped(
                    f"it fails on guessed values, which may be invalid together: {crash.error}"
                )
        # Half precision may lack the range for what it computes.
        elif not (guessed or point.cell.dtype in HALF) and StaysFinite().judge(scenario).faults:
            law = StaysFinite()
    return Case(
        label,
        scenario,
        law,
        simpler=lambda: (_case(label, simpler) for simpler in point.simpler()),
        levels=point.levels,
        undone=point.undone,
        related=checks or OF_ARITHMETIC,
    )


def _best_law(scenario: Scenario) -> Law:
    # The reference counts each parameter's own steps.
    misses_steps = any(len(step.grads) < len(scenario.params) for step in scenario.steps)
    counts_otherwise = "step_count" in scenario.entry.conventions and misses_steps
    if scenario.entry.reference and can_follow(scenario) and not counts_otherwise:
        return MatchesReference()
    return MatchesTwin("a plain loop", plain_loop)


def plain_loop(scenario: Scenario) -> Scenario:
    """The same updates, by the first implementation, with all that should not matter undone."""
    kept = tuple(e for e in scenario.events if isinstance(e, Step) or not e.transparent)
    plain = replace(scenario, events=kept, mode=StepMode(), kind=ParameterKind())
    if not scenario.has_tensor_options:  # which the first may refuse
        plain = replace(plain, impl=scenario.entry.impls[0].name)
    dense = {} if scenario.is_sparse else {"grad_layout": None}
    plain = transforms.with_params(plain, frozen=False, layout=None, **dense)
    return transforms.map_steps(plain, lambda _, step: replace(step, zero_grad=None))
