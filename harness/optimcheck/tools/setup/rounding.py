"""What half precision loses at these options: updates, decay and running averages."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from torch import Tensor

from optim_db import HALF
from optim_db.options import plain

from ...checks.shared import builders, rounding, variations
from ...core.cell import Cell
from ...judging.laws.small_updates import in_float32, mean_moves
from ...scenarios import transforms
from ...scenarios.scenario import Scenario, Step
from ...scenarios.trace import PARAM
from ...subjects.runner import run
from ...subjects.subject import subject_of
from .answer import Answer, Problem
from .reading import Part, local
from .stand_ins import settings_of

#: There is a stand-in for the weights from each of these up to the next.
SIZES = [2.0**exponent for exponent in range(-12, 3)]
STEPS = 32
WORKAROUND = (
    "Keep the parameters in float32 and use autocast, or take an optimizer with Kahan summation "
    "or stochastic rounding."
)


def losses(cell: Cell, part: Part, answer: Answer) -> Iterator[Problem]:
    entry = variations.without_reference(cell.entry)
    if not subject_of(entry).steps_plainly or part.sparse:
        return
    compensates = any(own.items() <= part.in_force.items() for own in entry.keeps_small_updates)
    for dtype in (dtype for dtype in HALF if dtype not in entry.random):
        params = {
            k: p for kind, own in part.kinds.items() if kind.dtype == dtype for k, p in own.items()
        }
        if params:
            own = replace(cell, entry=entry, dtype=dtype)
            yield from () if compensates else _updates(own, part, params, answer)
            # A kernel that rounds once adds the decay to the update, where it still tells.
            if not (compensates or cell.implementation.rounds_once):
                yield from _decay(own, part, params)
            yield from _state(own, part, params)


def _loss(what: str, how_much: str, *parameters: str) -> Problem:
    return Problem(
        what=what, category="limit", workaround=WORKAROUND, how_much=how_much, parameters=parameters
    )


def _undecayed(scenario: Scenario) -> Scenario:
    off = {"weight_decay": 0.0} if "weight_decay" in scenario.options else {}
    own = {name: value for name, value in scenario.groups[0].items() if name not in off}
    return replace(transforms.with_options(scenario, **off), groups=(own,))


def _updates(
    cell: Cell, part: Part, params: dict[str, Tensor], answer: Answer
) -> Iterator[Problem]:
    base = builders.build(cell, shapes=[(3, 3)] * len(SIZES), steps=1, **settings_of(cell, part))
    starts = tuple(
        replace(param, value=np.full(param.value.shape, rounding.START * size))
        for param, size in zip(base.params, SIZES, strict=True)
    )
    step = Step({param.name: np.ones(param.value.shape) for param in starts})
    scenario = _undecayed(replace(base, params=starts, events=(step,) * STEPS))
    got, right = mean_moves(scenario), mean_moves(in_float32(scenario))
    stuck = [s for p, s in zip(starts, SIZES, strict=True) if got[p.name] == 0 < abs(right[p.name])]
    if not stuck:
        return
    if _warms_up(in_float32(scenario)):
        answer.not_checked.append(
            f"whether {cell.dtype} loses updates once the optimizer has warmed up"
        )
        return
    shares = {name: _share_from(stuck[0], p) for name, p in params.items()}
    lr = plain(part.options.get("lr"))
    how_much = f"At lr={lr:g}, " if isinstance(lr, float) else "At these options, "
    how_much += f"a steady gradient of 1 never moves a weight of {stuck[0]:g} or more."
    what = f"Updates are too small for {cell.dtype}, and are rounded away"
    if names := [name for name, share in shares.items() if share != 0]:
        if known := [share for share in shares.values() if share]:
            how_much += f" In these parameters, {np.mean(known):.0%} of a sample are that large."
        yield _loss(what, how_much, *names)
    else:
        yield replace(_loss(what, how_much, *params), condition=f"a weight reaches {stuck[0]:g}")


def _warms_up(scenario: Scenario) -> bool:
    """Whether its steps still grow, under a gradient that does not."""
    path = [frame[scenario.params[-1].name][PARAM].mean() for frame in run(scenario) if frame]
    *_, earlier, later = abs(np.diff(path[:: STEPS // 4]))
    return bool(later > 1.15 * earlier)


def _share_from(size: float, param: Tensor) -> float | None:
    """Of a corner of the parameter. `None` if it has no values to read."""
    if (shard := local(param).detach()).is_meta:
        return None
    corner = shard[(slice(round(4096 ** (1 / max(1, shard.ndim)))),) * shard.ndim]
    return float((corner.abs() >= size).sum()) / max(1, corner.numel())


def _decay(cell: Cell, part: Part, params: dict[str, Tensor]) -> Iterator[Problem]:
    def final(scenario: Scenario) -> list[bytes]:
        trace = run(scenario)
        return [] if trace.crash else [trace.last["p0"][PARAM].tobytes()]

    def tells(scenario: Scenario) -> bool:
        return final(scenario) != final(_undecayed(scenario))

    if decay := plain(part.in_force.get("weight_decay")):
        scenario = builders.build(cell, shapes=[rounding.SHAPE], steps=8, **settings_of(cell, part))
        if final(scenario) and not tells(scenario) and tells(in_float32(scenario)):
            how_much = f"weight_decay={decay:g} gives the same weights as 0, bit for bit."
            yield _loss(
                f"Weight decay is too small for {cell.dtype}, and does nothing", how_much, *params
            )


def _state(cell: Cell, part: Part, params: dict[str, Tensor]) -> Iterator[Problem]:
    scenario = builders.build(cell, **rounding.FADING, **settings_of(cell, part))
    for key in rounding.stalled_state(rounding.fading(_undecayed(scenario))):
        how_much = "Each step's decay is rounded away, so it never forgets a large gradient."
        yield _loss(f"The running average {key} never decays in {cell.dtype}", how_much, *params)
