"""Which doubtful inputs an optimizer refuses. None must be, but `compare` misses one that was."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..checks.shared import builders
from ..core.cell import Cell
from ..scenarios.scenario import Scenario
from ..scenarios.trace import Crash
from ..subjects.code.signature import keywords
from ..subjects.crashes import crash_of
from ..subjects.runner import run
from ..subjects.subject import subject_of
from ..subjects.training import Training


def refusals(cell: Cell) -> list[str]:
    """Such as "lr=-1.0, with ValueError"."""
    base = builders.build(cell, {}, shapes=[(3, 2)], steps=1)
    crashes = {
        f"{name}={value}": _crash_on_building(replace(base, options={name: value}))
        for name, default in keywords(cell.entry.optim_cls).items()
        for value in _doubtful(default)
    }
    if subject_of(cell.entry).steps_plainly and cell.device == "cpu":
        sparse = builders.build(cell, {}, shapes=[(3, 2)], steps=1, sparse=True)
        complex_ = builders.build(replace(cell, dtype="complex64"), {}, steps=1)
        crashes["a sparse gradient"] = run(sparse).crash
        crashes["a complex parameter"] = run(complex_).crash
    # An error from one of torch's operators comes and goes with harmless rewrites.
    return [f"{words}, with {it.error}" for words, it in crashes.items() if it and it.refusal]


def _doubtful(default: Any) -> Iterator[Any]:
    """Values below and above the usual ranges, for a number or for each number of a tuple."""
    if type(default) is tuple:
        for index, item in enumerate(default):
            yield from ((*default[:index], x, *default[index + 1 :]) for x in _doubtful(item))
    elif type(default) in (int, float):
        yield from (-1, 0) if type(default) is int else (-1.0, 0.0, 1.5)


def _crash_on_building(scenario: Scenario) -> Crash | None:
    try:
        Training(scenario).rebuild()
    except (Exception, SystemExit) as error:
        return crash_of(error, scenario.entry, new_input=True)
    return None
