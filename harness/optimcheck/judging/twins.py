"""Expectations from a twin: another run of the optimizer, which must give the same result."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..scenarios import transforms
from ..scenarios.scenario import Array, ParameterKind, Scenario, Step, StepMode
from ..scenarios.trace import PARAM, Crash, Frame, Trace
from .expectations import Expected, free_running
from .judge import by_parameter


def merged(traces: list[Trace]) -> Trace:
    """One trace from those of twins that each have some of the parameters."""
    if len(traces) == 1:
        return traces[0]

    def play() -> Iterator[Frame | Crash | None]:
        for frames in zip(*traces, strict=False):
            parts = (part for frame in frames if frame for part in frame.items())
            yield dict(parts) or None
        if crash := next((trace.crash for trace in traces if trace.crash), None):
            yield crash

    return Trace.holding(play()) if all(trace.held for trace in traces) else Trace(play)


def identical(trace: Trace, twin: Trace) -> bool:
    """Whether the trace has all that its twin has, bit for bit, and nothing that is NaN."""
    for frame, twin_frame in itertools.zip_longest(trace, twin):
        ours: list[Array] = []
        theirs: list[Array] = []
        for name, arrays in (twin_frame or {}).items():
            if frame is None or not arrays.keys() <= frame[name].keys():
                return False
            ours += [frame[name][key] for key in arrays]
            theirs += arrays.values()
        if ours and not np.array_equal(np.concatenate(ours, None), np.concatenate(theirs, None)):
            return False
    return not trace.crash and not twin.crash


def moved(trace: Trace) -> bool:
    first, last = trace.first, trace.last
    return any(np.any(first[name][PARAM] != last[name][PARAM]) for name in first)


def finite(trace: Trace) -> bool:
    return all(np.isfinite(arrays[PARAM]).all() for arrays in trace.last.values())


def exactly(twin: Trace) -> Iterator[list[Expected]]:
    for frame in itertools.islice(twin, 1, None):
        yield _expected(frame, {})


def within_rounding(scenario: Scenario, twin: Trace) -> Iterator[list[Expected]]:
    """Expect the twin's values, to within twice what the reference allows each of the two."""
    frames = itertools.islice(twin, 1, None)
    for frame, expected in zip(frames, free_running(_loosest(scenario)), strict=False):
        allowed = {
            (*part.names, part.key): 2 * part.allowed
            for item in expected
            if frame and _fits(frame, item)
            for part in by_parameter(frame, item)
        }
        # State that the reference lacks has no tolerance. `reference` lists it as not judged.
        judged = {item.key for item in expected}
        sure = all(item.sure for item in expected)
        yield [item._replace(sure=sure) for item in _expected(frame, allowed) if item.key in judged]


def _loosest(scenario: Scenario) -> Scenario:
    """The scenario without what leaves its arithmetic alone, so that its bounds can be reused."""
    return replace(
        transforms.with_params(scenario, layout=None, grad_layout=None, placements=()),
        impl=None,
        mesh=(),
        events=tuple(e for e in scenario.events if isinstance(e, Step) or not e.transparent),
        kind=ParameterKind(),
        mode=StepMode() if scenario.mode.transparent else scenario.mode,
    )


def _fits(frame: Frame, item: Expected) -> bool:
    if not all(item.key in frame.get(name, ()) for name in item.names):
        return False
    size = sum(frame[name][item.key].size for name in item.names)
    return not np.ndim(item.value) or bool(size == item.value.size)


def _expected(frame: Frame | None, allowed: dict[tuple[str, ...], Any]) -> list[Expected]:
    return [
        Expected((name,), key, values, allowed.get((name, key), 0.0))
        for name, arrays in (frame or {}).items()
        for key, values in arrays.items()
    ]
