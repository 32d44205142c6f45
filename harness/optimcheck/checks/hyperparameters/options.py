"""Every option of the signature works, and every group key that the source reads."""

from collections.abc import Iterator

from optim_db import HALF

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, Skipped, StaysFinite
from ...scenarios.scenario import Scenario
from ...subjects.runner import run
from ...subjects.subject import subject_of
from ..arithmetic.maximize import maximising
from ..checkpoints.saving import loads_with_the_defaults
from ..shared import oracles, variations
from ..shared.registry import check


@check(gate=("float32", "bfloat16"), at_shapes=True)
def options(cell: Cell) -> Iterator[Case]:
    if any(tried.works for tried in variations.tried(cell)):
        # Beside this, a cause can name the option that made the difference.
        yield from _laws(cell, "unvaried", variations.varied(cell, []))
    for variation, trial, obstacle, works in variations.tried(cell):
        scenario = variations.varied(cell, [variation], trial.options)
        if cell.dtype in HALF and not (works and variation.certain):
            continue  # a flag or a choice may act only there; a number acts alike
        if obstacle and cell.is_first_impl:
            yield Case(variation.label, scenario, Skipped(f"{variation.label}: {obstacle}"))
        elif works:
            yield from _laws(cell, variation.label, scenario)
        elif not obstacle:
            yield Case(variation.label, scenario, StaysFinite())


def _laws(cell: Cell, label: str, scenario: Scenario) -> Iterator[Case]:
    scenario = variations.as_it_behaves(scenario)
    ran, resumed = oracles.run_and_resumed(cell, label, scenario, len(scenario.steps) // 2)
    yield ran
    if scenario.entry.reference or run(scenario).crash:
        return
    yield resumed
    if cell.dtype not in HALF:
        yield Case(f"{label}-loaded", scenario, Asserts(loads_with_the_defaults, _own(scenario)))
    if scenario.options.get("maximize") and cell.dtype not in HALF:
        yield maximising(f"{label}-maximize", scenario)


def _own(scenario: Scenario) -> dict[str, object]:
    return {"keys": {**subject_of(scenario.entry).group_keys, **scenario.groups[0]}}
