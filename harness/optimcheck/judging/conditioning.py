"""A tolerance without a reference: how far the twin itself moves when its inputs are nudged."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from optim_db import HALF

from ..core.formats import format_of, rounded
from ..scenarios import transforms
from ..scenarios.scenario import Array, Scenario
from ..scenarios.trace import PARAM, Frame, Frames, Trace
from ..subjects.runner import run
from .expectations import Expected
from .jittered import SPREADS_ALLOWED
from .twins import merged

# In units of rounding. A nudge must be more than any reordering of the arithmetic amounts to.
# float64 gets float32's, since many optimizers work in float32 whatever they are given.
NUDGE = 32 * format_of("float32").unit
HALF_NUDGE_UNITS = 4


def within_conditioning(
    frames: Frames, twins: Sequence[Scenario], twin: Trace, other_draws: Sequence[Trace] = ()
) -> Iterator[list[Expected]]:
    """Expect the twin's parameters. What an unknown optimizer keeps as state is its own affair.

    `other_draws` are runs of the twin with other random numbers, whose spread is allowed too.
    """
    dtypes = {
        p.name: whole.dtype for s in twins for whole in s.params for p in whole.parts or [whole]
    }
    nearby = _NudgedRuns(twins)
    pairs = zip(frames, twin, strict=False)
    _, start = next(pairs, (None, None))
    noise = _noise(twin, other_draws)

    def expected(step: int, name: str, got: Array, value: Array) -> Expected:
        unit = format_of(dtypes[name]).unit
        # A nudge moves the largest element by more than this, so most cases need no more runs.
        least = SPREADS_ALLOWED * (unit * _largest(value) + noise.get(step, 0))
        if got.shape == value.shape and _largest(got - value) <= least:
            return Expected((name,), PARAM, value, least)
        spread = _largest(np.array([frame[name][PARAM] - value for frame in nearby.after(step)]))
        spread += noise.get(step, 0)
        if twins[0].entry.works_in_half and start:
            # A rule that normalises its input undoes a nudge, but not its own rounding.
            spread += _nudge("bfloat16") * _largest(value - start[name][PARAM])
        return Expected((name,), PARAM, value, SPREADS_ALLOWED * (spread + unit * abs(value)))

    for step, (ours, theirs) in enumerate(pairs, 1):
        yield [
            expected(step, name, ours[name][PARAM], arrays[PARAM])
            for name, arrays in (theirs or {}).items()
            if ours
        ]


def _noise(twin: Trace, others: Sequence[Trace]) -> dict[int, float]:
    """By step, the farthest that other random numbers take any element."""
    noise: dict[int, float] = {}
    for other in others:
        for step, (ours, theirs) in enumerate(zip(twin, other, strict=False)):
            gaps = [
                _largest(ours[k][PARAM] - theirs[k][PARAM]) for k in theirs or () if ours and theirs
            ]
            noise[step] = max([noise.get(step, 0), *gaps])
    return noise


class _NudgedRuns:
    """Two runs with opposite nudges, so that one crosses any threshold that rounding could."""

    def __init__(self, twins: Sequence[Scenario]) -> None:
        self._steps = enumerate(self._both(twins))
        self._step, self._frames = -1, list[Frame]()

    @staticmethod
    def _both(twins: Sequence[Scenario]) -> Iterator[list[Frame]]:
        runs = [merged([run(nudged(scenario, sign)) for scenario in twins]) for sign in (1, -1)]
        for frames in itertools.zip_longest(*runs):
            yield [frame for frame in frames if frame]

    def after(self, step: int) -> list[Frame]:
        """Their frames after a step. Nothing is run until this is first asked."""
        while self._step < step:
            self._step, self._frames = next(self._steps, (step, []))
        return self._frames


def _largest(values: Array) -> float:
    return float(np.abs(values).max(initial=0))


def _nudge(dtype: str) -> float:
    return HALF_NUDGE_UNITS * format_of(dtype).unit if dtype in HALF else NUDGE


def nudge_for(scenario: Scenario, dtype: str) -> float:
    # Rounding may turn one code of quantised state, which shows from the second step on.
    # The nudge must then turn many.
    coarse = scenario.entry.works_in_half or (scenario.quantised and len(scenario.steps) > 1)
    return _nudge("bfloat16" if coarse else dtype)


def nudged(scenario: Scenario, sign: int) -> Scenario:
    rng = np.random.default_rng(0)

    def moved(values: Array, dtype: str) -> Array:
        size = nudge_for(scenario, dtype)
        factors = 1 + sign * size * rng.choice([-1, 1], values.shape)
        change: Array = rounded(np.ma.getdata(values) * factors, dtype) - np.ma.getdata(values)
        return values + change  # this keeps the mask of a sparse gradient

    params = tuple(replace(p, value=np.asarray(moved(p.value, p.dtype))) for p in scenario.params)
    # A long run repeats a few steps, and its nudged copy must take no more memory.
    steps = {
        step: replace(
            step,
            grads={
                name: np.asanyarray(moved(grad, scenario.param(name).dtype))
                for name, grad in step.grads.items()
            },
        )
        for step in dict.fromkeys(scenario.steps)
    }
    return transforms.map_steps(replace(scenario, params=params), lambda _, step: steps[step])
