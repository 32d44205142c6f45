"""Buffers are averaged or copied, as the options say. One that never changes stays as it is."""

from collections.abc import Iterator
from typing import Any

from optim_db import AverageInfo

from ...core.cell import Cell
from ...judging.routines import Reference, Right, RoutineCase
from ...subjects.average import MODEL, STEPS, routine
from ...subjects.routine import Readings
from ..shared.closed_forms import average_of, configs_of, weights_of
from ..shared.registry import of_averages


def no_buffers(cell: Cell[AverageInfo]) -> str | None:
    return None if cell.entry.takes == "model" else "it is given only parameters"


@of_averages(no_buffers)
def buffers(cell: Cell[AverageInfo]) -> Iterator[RoutineCase]:
    entry = cell.entry
    for index, options in enumerate(configs_of(entry)):
        if (weights := weights_of(entry, options, STEPS)) is None:
            continue
        option = entry.averages_buffers
        averages = bool({**entry.kwargs, **options}.get(option)) if option else None
        laws = {
            "a float buffer": (
                "the model's buffer, averaged or copied",
                _of_floats(weights, averages),
            ),
            "a counter": ("what its options ask for", _of_a_counter(weights, averages)),
            "constant integers": UNCHANGED,
            "a constant mask": UNCHANGED,
        }
        for extra, law in laws.items():
            run = routine(entry, options, cell.dtype, cell.device, extra)
            yield RoutineCase(f"{extra.split()[-1]}-{index}", [run], *law)
    # Whether a product rounds to just below a whole number depends on the decay.
    usual = [{entry.decay: decay} for decay in (0.999, 0.9999)] if entry.decay else entry.edges
    for index, options in enumerate(usual):
        asked = {entry.averages_buffers: True} if entry.averages_buffers else {}
        run = routine(entry, {**options, **asked}, cell.dtype, cell.device, "constant integers")
        yield RoutineCase(f"integers-edge-{index}", [run], *UNCHANGED)


def _of_floats(weights: list[float], averages: bool | None) -> Reference:
    averaged, copied = weights, [1.0] * STEPS
    choices = {True: [averaged], False: [copied], None: [averaged, copied]}[averages]

    def nearest(readings: Readings) -> Any:
        each = (average_of(own, {"mean": "float32"})(readings) for own in choices)
        return min(
            each, key=lambda rights: abs(rights[-1]["mean"].value - readings[-1]["mean"]).max()
        )

    return lambda readings: nearest(readings) if "mean" in readings[-1] else []


def _of_a_counter(weights: list[float], averages: bool | None) -> Reference:
    def right(before: Any, now: Any, weight: float) -> Right:
        if averages is None:  # anything from its first value to its last
            return Right(now / 2, now / 2)
        return Right(before + weight * (now - before), 1.0) if averages else Right(now, 0.0)

    return lambda readings: (
        [{}]
        + [
            {"count": right(before["count"], after[f"{MODEL}count"], weight)}
            for before, after, weight in zip(readings, readings[1:], weights, strict=False)
            if "count" in after
        ]
    )


def _unchanged(readings: Readings) -> list[dict[str, Right]]:
    names = readings[0].keys() & {"positions", "mask"}
    return [{name: Right(each[MODEL + name], 0.0) for name in names} for each in readings]


UNCHANGED = "the model's buffer, which never changes", _unchanged
