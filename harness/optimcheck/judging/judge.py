"""The judge: a trace against expectations, element by element, after every step."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from optim_db import codes

from ..results.verdicts import TOO_WIDE, UNCOMPARED, Gap
from ..scenarios.scenario import Array, Param, Scenario
from ..scenarios.trace import PARAM, Frame, Frames, Trace, gathered
from .expectations import Expected
from .outcome import Fault, Outcome

#: Gives the expectations for each step. It is handed the very frames that are being judged.
Oracle = Callable[[Frames], Iterable[list[Expected]]]
#: How many steps of a wrong element's history a finding shows. The judge keeps no more.
HISTORY = 12


class Judged(NamedTuple):
    """One watched step."""

    step: int
    frame: Frame
    expected: list[Expected]


def judge(
    scenario: Scenario, trace: Trace, oracle: Oracle, source: str, *, resynced: bool = False
) -> Outcome:
    """Find one fault for each parameter that goes wrong, at the first step where it does.

    Going on with the others keeps a known defect in one from hiding a new fault in another.
    """
    faults: dict[str, Fault] = {}
    history: deque[Judged] = deque(maxlen=HISTORY)
    step = resolvable = moving = 0
    frames, shown = itertools.tee(trace)
    expectations = oracle(shown)
    del shown  # if the oracle has no use for it, it must not hold frames back
    start = previous = next(frames, None)
    with np.errstate(all="ignore"):
        for step, (frame, expected) in enumerate(zip(frames, expectations, strict=False), 1):
            before, previous = previous, frame
            if frame is None:
                continue
            assert start is not None
            history.append(Judged(step, frame, expected))
            if not all(item.sure or _holds(frame, item) for item in expected):
                step -= 1  # it may have taken the other way, and nothing tells where that leads
                break
            for item in expected:
                if misfit := _misfit(frame, item, source, step):
                    return Outcome([*faults.values(), misfit])
                got = gathered(frame, item.names, item.key).ravel()
                value, allowed = _flat(item.value), _flat(item.allowed)
                # As a difference, since inf - inf is NaN, where inf <= inf would hold.
                if np.count_nonzero(abs(got - value) - allowed <= 0) < got.size:
                    for name, index in _wrong_elements(frame, item):
                        if name not in faults:
                            place = scenario.param(name), item.key, index
                            faults[name] = _fault(*place, history, before, source)
                if item.key == PARAM:
                    update = abs(value - gathered(start, item.names, PARAM).ravel())
                    moving += int(np.count_nonzero(update))
                    resolvable += _resolvable(update, allowed)
            if resynced:
                start = frame
    crash = [Fault.of(trace.crash, trace.length)] if trace.crash else []
    gap = None if 2 * resolvable >= moving else TOO_WIDE
    if not crash and step < max(1, steps := trace.length - 1):
        gap = Gap(UNCOMPARED, f"{source} can be followed for only {step} of {steps} steps")
    return Outcome([*faults.values(), *crash], gap)


def _resolvable(update: Any, allowed: Any) -> int:
    """The elements that move by more than is allowed; or all, if those make most of the move.

    Under a mask, the others only decay.
    """
    told = allowed < update
    most = 2 * np.sum(update, where=told) > np.sum(update)
    return int(np.count_nonzero(update if most else told))


def _holds(frame: Frame, item: Expected) -> bool:
    return not _misfit(frame, item, "", 0) and not any(_wrong_elements(frame, item))


def _flat(x: Any) -> Any:
    return x.ravel() if isinstance(x, np.ndarray) else x


def by_parameter(frame: Frame, item: Expected) -> Iterator[Expected]:
    """An expectation for several parameters, cut into one for each, in its tensor's shape."""
    value, allowed = np.ravel(item.value), np.ravel(item.allowed)
    end = 0
    for name in item.names:
        got = frame[name][item.key]
        own = slice(end, end := end + got.size)
        values, bounds = (
            x[own].reshape(got.shape) if x.size > 1 else np.full(got.shape, x.sum())
            for x in (value, allowed)
        )
        yield Expected((name,), item.key, values, bounds)


def _misfit(frame: Frame, item: Expected, source: str, step: int) -> Fault | None:
    """State that is missing, or has another size."""
    size = 0
    for name in item.names:
        if item.key not in frame[name]:
            symptom = f"state {item.key!r} is missing"
            return Fault(
                kind="wrong",
                code=codes.MISSING_STATE,
                tensor=item.key,
                symptom=symptom,
                message=f"{symptom} for {name}; {source} has it",
                step=step,
                param=name,
                claim=f"{item.key!r} in state",
            )
        size += frame[name][item.key].size
    if getattr(item.value, "ndim", 0) and size != item.value.size:
        symptom = f"state {item.key!r} has the wrong size"
        message = f"{symptom}: {size} elements, where {source} has {item.value.size}"
        name = item.names[0]
        claim = f"state[{item.key!r}].shape != {frame[name][item.key].shape}"
        return Fault(
            kind="wrong",
            code=codes.WRONG_SIZE,
            tensor=item.key,
            symptom=symptom,
            message=message,
            step=step,
            param=name,
            claim=claim,
        )
    return None


def excess(got: Array, value: Array, allowed: Array) -> Array:
    """Errors as multiples of what is allowed.

    Finiteness is judged apart: no tolerance admits a NaN or an infinity where the right value
    is finite. Where the right value is not, anything goes.
    """
    error = abs(got - value)
    ratio = np.where((error == 0) | np.isnan(allowed), 0, error / allowed)
    return np.where(np.isfinite(value), np.where(np.isfinite(got), ratio, np.inf), 0)


def _wrong_elements(frame: Frame, item: Expected) -> Iterator[tuple[str, tuple[int, ...]]]:
    """For each parameter that has wrong elements, the worst."""
    for (name,), key, value, allowed, _ in by_parameter(frame, item):
        got = frame[name][key]
        wrong = excess(got, value, allowed) > 1
        if wrong.any():
            badness = np.where(wrong, np.nan_to_num(abs(got - value), nan=np.inf), -1)
            yield name, tuple(map(int, np.unravel_index(np.argmax(badness), got.shape)))


def _fault(
    param: Param,
    key: str,
    index: tuple[int, ...],
    history: Sequence[Judged],
    before: Frame | None,
    source: str,
) -> Fault:
    name = param.name
    rows = list(element_history(history, name, key, index))
    last = rows[-1]
    what = "the parameter" if key == PARAM else f"state {key!r}"
    finite = np.isfinite(last["got"])
    how = f"differs from {source}" if finite else "is not finite"
    frames = [frame for frame in (before, history[-1].frame) if frame]
    scale = max(
        np.abs(frame[name].get(key, 0)).max(initial=abs(last["expected"])) for frame in frames
    )
    relative_error = float(abs(last["got"] - last["expected"]) / scale)
    placed = f", placed as {list(param.placements)}" if param.placements else ""
    where = f"{name}, shape {list(param.shape)}{placed}, element {list(index)}"
    return Fault(
        kind="wrong",
        code=codes.DIFFERS if finite else codes.NOT_FINITE,
        symptom=f"{what} {how}",
        message=f"{what} {how} ({where})",
        step=history[-1].step,
        param=name,
        tensor=key,
        relative_error=relative_error if np.isfinite(relative_error) else None,
        element={"tensor": key, "index": list(index), "history": list(map(for_json, rows))},
    )


def element_history(
    history: Iterable[Judged], name: str, key: str, index: tuple[int, ...]
) -> Iterator[dict[str, Any]]:
    """For each step that has the element: what it was, what was expected, and what was allowed."""
    for step, frame, expected in history:
        for item in expected:
            if item.key == key and name in item.names and not _misfit(frame, item, "", step):
                own = next(part for part in by_parameter(frame, item) if part.names == (name,))
                got = frame[name][key]
                if len(index) == got.ndim and all(np.less(index, got.shape)):
                    numbers = {"got": got, "expected": own.value, "allowed": own.allowed}
                    yield {"step": step, **{k: float(v[index]) for k, v in numbers.items()}}


def for_json(row: dict[str, Any]) -> dict[str, Any]:
    """The row with NaN and infinity, which JSON lacks, as strings that `float` reads."""
    return {name: value if np.isfinite(value) else str(value) for name, value in row.items()}
