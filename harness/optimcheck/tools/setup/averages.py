"""A live average: what its dtype loses, and what it does to the kinds of tensor that it holds."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch.optim.swa_utils import AveragedModel

from optim_db import DTYPES, AverageInfo, averages
from optim_db.defects import DEFECTS
from optim_db.options import Options

from ...checks.shared.registry import all_checks
from ...core.cell import Cell
from ...core.formats import format_of
from ...core.settings import Settings
from ...engine.routines import judged_routines
from ...inference.averages import probe
from ...subjects.host.machine import BUILD
from . import recorded
from .answer import Answer, Problem
from .stand_ins import address_of, as_problem

#: An average has stalled if it ignores so large a change of a weight.
STALLED = 0.05
HALF_PRECISION = next(defect for defect in DEFECTS if defect.id == "ema-half-precision")


def problems(average: Any, answer: Answer) -> Iterator[Problem]:
    torchs = getattr(type(average), "update_parameters", None) is AveragedModel.update_parameters
    entry = averages.AVERAGED_MODEL.on(BUILD) if torchs else probe(type(average), {})[0]
    if entry.skips:
        answer.not_checked.append(f"{entry.name}, as {entry.skips[0].reason}")
        return
    decay, options = _of_torchs(average) if torchs else _of_another(average, entry)
    held = getattr(average, entry.keeps)
    weights = _weights(held)
    for dtype in dict.fromkeys(map(_dtype, weights.values())):
        yield from _stalls(
            decay, dtype, [k for k, p in weights.items() if _dtype(p) == dtype], torchs
        )
    yield from recorded.fitting(type(average), {})
    if options is None:
        answer.not_checked.append(f"the rule of {entry.name}, which is no equal or exponential one")
    elif weights:
        entry = replace(entry, kwargs={**entry.kwargs, **options}, axes={}, edges=[])
        yield from _of_stand_ins(entry, next(iter(weights.values())), _extras(held))


def _of_torchs(average: Any) -> tuple[float | None, Options | None]:
    """Its decay, and options that stand for its own. Its rule is tried on a pair of numbers."""
    form = next((name for name in averages.FORMS if getattr(average, name) is not None), None)
    options: dict[str, Any] = {"use_buffers": average.use_buffers}
    if not form:
        return None, options

    def kept(count: int) -> float:
        old, new = (torch.tensor([x], dtype=torch.float64) for x in (1.0, 0.0))
        if form == "avg_fn":
            return round(float(average.avg_fn(old, new, torch.tensor(count))), 12)
        average.multi_avg_fn([old], [new], torch.tensor(count))
        return round(old.item(), 12)

    early, late = kept(3), kept(2**20 - 1)
    if early == late:
        return late, options | {form: averages.ema(form, late)}
    equal = math.isclose(early, 0.75) and math.isclose(late, 1 - 2**-20)
    return (None, options | {form: averages.swa(form)}) if equal else (late, None)


def _of_another(average: Any, entry: AverageInfo) -> tuple[float | None, Options | None]:
    flags = [name for name, values in entry.axes.items() if type(values[0]) is bool]
    kept = {name: getattr(average, str(name), None) for name in [entry.decay, *flags]}
    options = {str(name): value for name, value in kept.items() if isinstance(value, int | float)}
    return options.get(entry.decay or ""), options


def _weights(held: Any) -> dict[str, torch.Tensor]:
    if isinstance(held, torch.nn.Module):
        held = dict(held.named_parameters())
    named = held if isinstance(held, dict) else {f"#{i}": t for i, t in enumerate(held)}
    return {name: tensor for name, tensor in named.items() if _dtype(tensor) in DTYPES}


def _dtype(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _stalls(decay: float | None, dtype: str, names: list[str], torchs: bool) -> Iterator[Problem]:
    """An update is lost if it is under half an ulp: a `unit` of the weight, or half of one."""
    unit = format_of(dtype).unit / 2
    what = f"The average is kept in {dtype}, and rounds its updates away"
    stalls = replace(Problem.of(HALF_PRECISION, names), what=what, defect=None)
    if decay is None and (updates := round(STALLED / unit)) < 10**4:
        yield replace(stalls, condition=f"it takes more than {updates} updates")
    elif decay is not None and decay < 1 and (ignored := unit / (1 - decay)) >= STALLED:
        how_much = (
            f"With a decay of {decay:g}, it moves only if a weight differs by over {ignored:.0%}."
        )
        yield replace(stalls, how_much=how_much, defect=HALF_PRECISION.id if torchs else None)


def _extras(held: Any) -> set[str | None]:
    """Those of `new_model` that the real model has."""
    if not isinstance(held, torch.nn.Module):
        return {None}
    tied = len([*held.named_parameters(remove_duplicate=False)]) > len([*held.parameters()])
    return {None, "tied weights" if tied else None, *map(_extra, held.named_buffers())}


def _extra(named: tuple[str, torch.Tensor]) -> str:
    name, buffer = named
    if buffer.is_floating_point() or buffer.is_complex():
        return "a float buffer"
    counts = name.endswith("num_batches_tracked") or not buffer.ndim
    return (
        "a constant mask"
        if buffer.dtype is torch.bool
        else "a counter"
        if counts
        else "constant integers"
    )


def _of_stand_ins(
    entry: AverageInfo, weight: torch.Tensor, extras: set[str | None]
) -> Iterator[Problem]:
    device = "cpu" if weight.is_meta else str(weight.device)
    address = address_of(entry)
    for name in ("reference", "buffers"):
        cell: Any = Cell(entry, name, None, "float32", device, Settings(), address)
        case: Any
        for case in all_checks("average")[name].cases(cell):
            if case.routines[0].tags.get("the model has") in extras and "edge" not in case.label:
                faults = judged_routines(cell, case).faults
                yield from (as_problem(f, (), address) for f in faults if f.kind != "convention")
