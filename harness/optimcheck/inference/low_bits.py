"""Finding out what a class stores in few bits, and how it rounds."""

import bisect
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from optim_db import OptimizerInfo, Quantised
from optim_db.options import Options, spelt

from ..checks.shared import rounding, thresholds
from ..subjects.data.compression import holds_codes
from ..subjects.runner import operations_in
from ..subjects.subject import subject_of
from . import short_runs

#: Of two: the size that is tried whatever the source says, and the most that it may ask for.
USUAL_POWER, LARGEST_POWER = 13, 18
_ROUNDING_FLAG = re.compile("stochastic_?round|kahan")


def with_quantised_state(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    cell = short_runs.cell(entry)
    if not subject_of(entry).steps_plainly or thresholds.makes_a_full_matrix(cell):
        return entry
    named = ((size - 1).bit_length() for size in thresholds.named_by(cell)["elements"])
    top = max([USUAL_POWER, *(power for power in named if power <= LARGEST_POWER)])
    if not _quantises(entry, _matrix(top)):
        return entry
    power = bisect.bisect(range(top), False, key=lambda n: _quantises(entry, _matrix(n)))
    between = range(2**power // 2 + 1, 2**power + 1)
    size = between[bisect.bisect(between[:-1], False, key=lambda n: _quantises(entry, (1, n)))]
    shape = _matrix(power)
    off = next((o for o in _switches(entry, size) if not _quantises(entry, shape, o)), None)
    notes.append(f"assumed: it quantises the state of parameters from {size:,} elements on")
    return replace(entry, shapes=[shape], quantised=Quantised(from_size=size, off=off))


def _matrix(power: int) -> tuple[int, int]:
    return 2 ** (power // 2), 2 ** (power - power // 2)


def _quantises(
    entry: OptimizerInfo, shape: tuple[int, ...], options: Options | None = None
) -> bool:
    state = short_runs.live_state(short_runs.scenario(entry, options, shapes=[shape], steps=1))
    return any(map(holds_codes, state.values()))


def _switches(entry: OptimizerInfo, size: int) -> Iterator[dict[str, Any]]:
    """Options that might keep all state exact: the size itself, or a flag that is named so."""
    for name, default in entry.defaults.items():
        if type(default) is int and size - default in (0, 1):
            yield {name: 2**30}
        elif default is True and "quant" in name:
            yield {name: False}


def with_rounding(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    """It must keep small updates if a flag says so, if it rounds at random, or if it does."""
    if "bfloat16" not in entry.dtypes or not subject_of(entry).steps_plainly:
        return entry
    case = rounding.through_the_gradient(short_runs.cell(entry, "bfloat16"), "", {})
    # One that draws, and then rounds to nearest all the same, shows it only in its operations.
    in_half, in_full = (
        dtype in entry.random or operations_in(short_runs.scenario(entry, dtype=dtype)).draws
        for dtype in ("bfloat16", "float32")
    )
    draws = in_half and not in_full
    promised: list[Options] = [{}] if draws or short_runs.obeys(case.law, case.scenario) else []
    promised += [
        {name: True}
        for name, default in entry.defaults.items()
        if _ROUNDING_FLAG.search(name) and default is False
    ]
    for options in promised:
        when = f" with {spelt(options)}" if options else ""
        notes.append(f"assumed: it keeps updates too small for bfloat16 to round{when}")
    return replace(entry, keeps_small_updates=promised)
