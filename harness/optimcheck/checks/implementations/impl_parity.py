"""foreach and fused agree with forloop, and the implementation asked for is the one that runs."""

from collections.abc import Iterator
from dataclasses import replace

from optim_db import DTYPES

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin
from ...subjects.host.emulation import Kernels
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check


def one_implementation(cell: Cell) -> str | None:
    return None if len(cell.entry.impls) > 1 else "only one implementation"


@check(
    gate=("bfloat16", "float32", "complex64"),
    full=DTYPES,
    unless=[one_implementation],
    at_shapes=True,
)
def impl_parity(cell: Cell) -> Iterator[Case]:
    ordinary = builders.ordinary(cell)
    if kernels := cell.implementation.kernels:
        for index, scenario in enumerate(
            ordinary[: 2 if cell.dtype == "float32" or cell.full else 1]
        ):
            yield Case(
                f"kernels-{index}",
                scenario,
                Asserts(runs_as_asked, {"kernels": kernels}),
                habit="kernels",
            )

    baseline = cell.entry.impls[0].name
    if cell.impl != baseline:
        law = MatchesTwin(baseline, lambda scenario: replace(scenario, impl=baseline))
        for index, scenario in builders.for_twins(cell):
            yield Case(f"config-{index}", scenario, law)


def runs_as_asked(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, kernels: str
) -> None:
    optimizer = build(params)
    with Kernels() as seen:
        step(optimizer, closure_for(params))
    assert seen.ran == kernels, f"ran {seen.ran} when asked for {kernels}"
