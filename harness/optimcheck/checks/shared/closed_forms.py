"""What a scheduler's or an average's readings should be, by its reference."""

from collections.abc import Sequence

import numpy as np

from optim_db import AverageInfo, Entry, SchedulerInfo, configs
from optim_db.options import Options, meant
from reference_impls.averages import running_average

from ...core.formats import format_of
from ...judging.outcome import Fault
from ...judging.routines import Reference, Right, as_rates, played
from ...subjects import average
from ...subjects.routine import Readings
from ...subjects.scheduler import metrics_of

#: Roundings of the old average and the new value that one update may make.
ROUNDINGS = 4


def configs_of(entry: Entry) -> list[Options]:
    """Every pair of values; and then no options but the required ones."""
    return [*entry.configs(), {}] if entry.axes else [{}]


def with_each_flag(entry: Entry) -> list[Options]:
    """The plainest options; and those with each flag turned, since one may switch a warm-up."""
    flags = (axis[1] for axis in entry.levels if [type(v) for v in axis[0].values()] == [bool])
    return [configs.plainest(entry.levels) | flag for flag in ({}, *flags)]


def schedule_of(
    entry: SchedulerInfo, options: Options, lrs: Sequence[float], epochs: Sequence[float]
) -> Reference:
    """For groups with these base rates, after each of these numbers of steps."""
    given = {name: meant(value) for name, value in options.items()}
    if "metric" in entry.step_takes:
        given["metrics"] = metrics_of(entry)

    def after(t: float, start: dict[str, float]) -> dict[str, float]:
        assert entry.reference
        right = dict(start)  # all but what is scheduled stays as it was
        for index, lr in enumerate(lrs):
            values = np.atleast_1d(entry.reference(t, lr, **given))
            for name, value in zip(("lr", "momentum"), values, strict=False):
                right[f"{name} of group {index}" if index else name] = float(value)
        return right

    def expected(readings: Readings) -> list[dict[str, Right]]:
        start = {key: 0.99 if "beta2" in key else 0.9 for key in readings[0]}
        # One that was only probed may schedule more than its reference knows.
        return as_rates([after(t, {} if entry.claim else start) for t in epochs])

    return expected


def weights_of(entry: AverageInfo, options: Options, steps: int) -> list[float] | None:
    """Each update's weight: the reference's, or else as a run in float64 shows it."""
    if entry.reference:
        given = {name: meant(value) for name, value in {**entry.kwargs, **options}.items()}
        return [entry.reference(n, **given) for n in range(steps)]
    readings = played(average.routine(entry, options, "float64", "cpu", steps=steps))
    return None if isinstance(readings, Fault) else average.weights_in(readings)


def average_of(weights: Sequence[float], dtypes: Options) -> Reference:
    """For the tensors that `dtypes` names, each stored in that dtype."""

    def expected(readings: Readings) -> list[dict[str, Right]]:
        rights: list[dict[str, Right]] = [{} for _ in readings]
        for name in dtypes.keys() & readings[0].keys():
            start, *values = (reading[average.MODEL + name] for reading in readings)
            means, allowed = running_average(start, values, weights), 0.0
            # A weight may be worked out in float32, whatever the tensors are.
            unit = max(format_of(dtype).unit for dtype in (dtypes[name], "float32"))
            for n, (value, weight) in enumerate(zip(values, weights, strict=True)):
                rounding = ROUNDINGS * unit * (abs(means[n]) + abs(value))
                allowed = abs(1 - weight) * allowed + rounding
                rights[n + 1][name] = Right(means[n + 1], allowed)
        return [dict(sorted(right.items(), reverse=True)) for right in rights]

    return expected
