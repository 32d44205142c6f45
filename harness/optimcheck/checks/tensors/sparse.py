"""Sparse gradients give what the reference does, however they are stored."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optim_db import COMPLEX

from ...core.cell import Cell
from ...judging.laws import Case, MatchesReference, MatchesTwin, StaysFinite
from ...scenarios import transforms
from ...scenarios.scenario import Array, Scenario
from ...subjects.runner import run
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.registry import check

LAYOUTS = ("uncoalesced", "sparse_rows", "coalesced")


def dense_only(cell: Cell) -> str | None:
    if not cell.entry.reference:
        return None if cell.dtype == "float32" else "no reference"
    refused = "sparse" not in cell.entry.gradients or cell.implementation.dense_real_only
    return "no sparse gradients" if refused else None


@check(
    gate=("float32", "complex64"),
    full=("float32", "float64", "complex64", "complex128"),
    unless=[dense_only],
)
def sparse(cell: Cell) -> Iterator[Case]:
    yield from _against_the_reference(cell) if cell.entry.reference else _against_itself(cell)


def _against_itself(cell: Cell) -> Iterator[Case]:
    """If it steps on a sparse gradient at all, that may as well be uncoalesced."""
    subject = subject_of(cell.entry)
    if not cell.is_first_impl or subject.calls_closure or subject.differentiates:
        return
    law = MatchesTwin("the coalesced gradient", _coalesced)
    plainest = builders.plainest(cell)
    # Most take one only without momentum.
    still = [{**plainest, "momentum": 0.0}] if plainest.get("momentum") else []
    for index, options in enumerate([*builders.typical(cell), *still]):
        base = builders.build(cell, options, shapes=[(5, 3), (7,)], sparse=True)
        scenario = transforms.with_params(base, grad_layout="uncoalesced")
        scenario = transforms.with_tags(scenario, {"sparse gradient": "uncoalesced"})
        if run(coalesced := _coalesced(scenario)).crash:
            # The crash says whether it takes none, or means to and fails.
            tagged = transforms.with_tags(coalesced, {"sparse gradient": "coalesced"})
            yield Case(f"coalesced-{index}", tagged, StaysFinite(), optional=True)
        else:
            yield Case(f"uncoalesced-{index}", scenario, law)


def _coalesced(scenario: Scenario) -> Scenario:
    return transforms.with_params(scenario, grad_layout="coalesced")


def _against_the_reference(cell: Cell) -> Iterator[Case]:
    entry, law = cell.entry, MatchesReference()
    configs = builders.typical(cell) if cell.dtype in COMPLEX else entry.configs()
    for index, config in enumerate(configs):
        options = {**config, **entry.sparse_options}
        for layout in LAYOUTS if cell.full or index < 2 else LAYOUTS[:1]:
            params = tuple(
                replace(p, grad_layout=layout) for p in builders.parameters(cell, [(5, 3), (7,)])
            )
            scenario = builders.build(
                cell, options, params=params, sparse=True, tags={"sparse gradient": layout}
            )
            yield Case(f"{layout}-{index}", scenario, law)

    # Which elements are stored has little to do with their dtype.
    brief = cell.dtype in COMPLEX and not cell.standalone
    for index, typical in enumerate(builders.typical(cell)[: 1 if brief else None]):
        options = {**typical, **entry.sparse_options}
        base = builders.build(cell, options, shapes=[(5, 3), (7,)], sparse=True)
        changes = {"empty": _emptied, "stored-zeros": _zeroed}
        if "dense" in entry.gradients:
            changes |= {"beside-dense": _one_dense, "then-dense": _later_dense}
        for label, change in changes.items():
            tags = {"sparse gradient": label.replace("-", " ")}
            yield Case(
                f"{label}-{index}",
                transforms.with_tags(transforms.map_grads(base, change), tags),
                law,
            )

    if cell.full:
        # torch has one kernel for a gradient that is coalesced or of one element, and another
        # for the rest. Both must find a parameter that does not start where its storage does.
        options = {**builders.plainest(cell), **entry.sparse_options}
        base = builders.build(
            cell, options, shapes=[(5, 3), (7,)], sparse=True, tags={"layout": "offset parameter"}
        )
        views = transforms.with_params(transforms.map_grads(base, _one_stored), layout="offset")
        yield Case("offset-parameter", views, law)


def _one_stored(step: int, name: str, grad: Array) -> Array:
    absent = np.indices(grad.shape)[0] != 2
    return np.ma.masked_array(np.ma.getdata(grad), absent) if name == "p1" else grad


def _emptied(step: int, name: str, grad: Array) -> Array:
    return np.ma.masked_array(grad, True) if (step, name) in ((1, "p0"), (2, "p1")) else grad


def _zeroed(step: int, name: str, grad: Array) -> Array:
    return grad * 0 if step == 2 else grad


def _one_dense(step: int, name: str, grad: Array) -> Array:
    return np.ma.filled(grad, 0) if name == "p0" else grad


def _later_dense(step: int, name: str, grad: Array) -> Array:
    return np.ma.filled(grad, 0) if step == 2 else grad
