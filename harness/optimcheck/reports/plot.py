"""The geometry of a plot of one element's error against its bound, by step.

The axis is logarithmic, so zero has a line of its own below it, and NaN and infinity one above.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

WIDTH, HEIGHT = 380, 210
LEFT, RIGHT = 62, WIDTH - 6
#: Heights, from the top.
NOT_FINITE, HIGHEST, LOWEST, ZERO = 14, 38, 156, 180
MOST_TICKS = 5


class Row(NamedTuple):
    number: int
    error: float
    allowed: float
    wrong: bool


class Point(NamedTuple):
    step: Row
    x: float
    error_y: float
    allowed_y: float


class Plot(NamedTuple):
    points: list[Point]
    #: Heights on the axis, by label.
    ticks: dict[str, float]
    bar_width: float


def plot_of(history: Sequence[Mapping[str, Any]]) -> Plot:
    steps = list(map(_step, history))
    decades = _decades([value for step in steps for value in (step.error, step.allowed)])

    def at_power(power: float) -> float:
        share = (power - decades[0]) / (decades[-1] - decades[0])
        return round(LOWEST + (HIGHEST - LOWEST) * share, 1)

    def height(value: float) -> float:
        if not math.isfinite(value):
            return NOT_FINITE
        return at_power(math.log10(value)) if value > 0 else ZERO

    pitch = (RIGHT - LEFT) / len(steps)
    points = [
        Point(step, round(LEFT + pitch * (i + 0.5), 1), height(step.error), height(step.allowed))
        for i, step in enumerate(steps)
    ]
    ticks = {f"1e{decade}": at_power(decade) for decade in decades}
    return Plot(points, {"0": ZERO, **ticks, "nan, inf": NOT_FINITE}, round(min(0.8 * pitch, 64)))


def _step(row: Mapping[str, Any]) -> Row:
    got, expected, allowed = (float(row[name]) for name in ("got", "expected", "allowed"))
    same = got == expected or (math.isnan(got) and math.isnan(expected))
    error = 0.0 if same else abs(got - expected)
    # No bound, however wide, excuses a value that should have been finite.
    wrong = error > allowed or (math.isfinite(expected) and not math.isfinite(got))
    return Row(row["step"], error, allowed, wrong)


def _decades(values: Sequence[float]) -> range:
    """Evenly spaced powers of ten that enclose the values: none, or two at least."""
    logs = [math.log10(value) for value in values if 0 < value < math.inf]
    if not logs:
        return range(0)
    low = math.floor(min(logs))
    high = max(math.ceil(max(logs)), low + 1)
    stride = math.ceil((high - low) / (MOST_TICKS - 1))
    return range(low, high + stride, stride)


class Curves(NamedTuple):
    """A schedule beside the right one, on a linear axis."""

    #: For each step: its row, its x, and the heights of what it was and of what is right.
    points: list[tuple[Row, float, float, float | None]]
    ticks: dict[str, float]


def curves_of(rows: Sequence[Mapping[str, Any]]) -> Curves:
    values = [(float(row["got"]), float(row["expected"])) for row in rows]
    finite = [value for pair in values for value in pair if math.isfinite(value)]
    low = min([0, *finite])
    span = (max([0, *finite]) - low) or 1

    def height(value: float) -> float:
        return round(ZERO + (HIGHEST - ZERO) * (value - low) / span, 1)

    pitch = (RIGHT - LEFT) / len(rows)
    points = [
        (
            _step(row),
            round(LEFT + pitch * (i + 0.5), 1),
            height(got) if math.isfinite(got) else NOT_FINITE,
            height(right) if math.isfinite(right) else None,
        )
        for i, (row, (got, right)) in enumerate(zip(rows, values, strict=True))
    ]
    return Curves(points, {f"{v:.3g}": height(v) for v in (low, low + span / 2, low + span)})
