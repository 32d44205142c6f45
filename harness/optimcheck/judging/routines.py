"""Judging a routine: by its own assertions, or its readings against a reference's or a twin's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from optim_db import codes

from ..core.caches import per_run
from ..results.verdicts import INAPPLICABLE, NO_MEMORY, REFUSED, TORCH_LIMIT, UNRESOLVED, Gap
from ..subjects.crashes import described
from ..subjects.data import tensors
from ..subjects.host import torch_state
from ..subjects.routine import Readings, Routine
from .judge import HISTORY, excess, for_json
from .laws.asserts import failed_assertion
from .outcome import Fault, Outcome

#: Of the largest value in a run. Rates are float64, and a recursion rounds a few times a step.
RATE_TOLERANCE = 1e-11


class Right(NamedTuple):
    value: Any
    allowed: Any


#: From a routine's readings, what each should be. What is left out, or NaN, is not judged.
type Reference = Callable[[Readings], Sequence[Mapping[str, Right]]]


@dataclass(frozen=True)
class RoutineCase:
    #: Unique in its cell.
    label: str
    #: Forms of one routine, such as one for each step at which it may stop.
    routines: Sequence[Routine]
    #: It completes "differs from ...".
    against: str = ""
    expected: Reference | Routine | None = None
    _: KW_ONLY
    #: A refusal skips it.
    optional: bool = False
    #: A fault is only a departure from this habit of torch's.
    habit: str | None = None
    #: torch documents that the result may differ, in these words.
    limit: str | None = None
    #: Why it is not run.
    skipped: str | None = None
    #: Follows the message of a wrong number.
    advice: str = ""

    @property
    def law(self) -> str:
        return self.against or self.routines[0].function.__name__


@dataclass(frozen=True, kw_only=True)
class RoutineFault(Fault):
    routine: Routine
    #: For a wrong number, its row for every step of the run.
    curve: list[dict[str, Any]] | None = None


@per_run(64)
def played(routine: Routine) -> Readings | Fault:
    """Its readings, as arrays."""
    try:
        with torch_state.stance("force_eager"):  # an average may compile its update
            readings = routine.play() or []
    except (Exception, SystemExit) as error:
        return failed_assertion(error, routine.function) or Fault.of(described(error))
    return [
        {key: x if type(x) is float else tensors.array(x) for key, x in reading.items()}
        for reading in readings
    ]


def judge_routines(case: RoutineCase) -> Outcome:
    if case.skipped:
        return Outcome(gap=Gap(INAPPLICABLE, case.skipped))
    if isinstance(case.expected, Routine) and isinstance(twin := played(case.expected), Fault):
        if twin.crash and twin.crash.lacks_memory:
            return Outcome(gap=NO_MEMORY)
        return Outcome(gap=Gap(INAPPLICABLE, f"it fails with {case.against} too"))
    faults: list[Fault] = []
    for routine in case.routines:
        result = played(routine)
        if not isinstance(result, Fault):
            faults += [] if case.expected is None else _wrong_number(case, routine, result)
        elif result.crash and result.crash.lacks_memory:
            if not faults:
                return Outcome(gap=NO_MEMORY)
        elif result.code == "inconclusive":
            return Outcome(gap=Gap(UNRESOLVED, result.message))
        elif result.crash and result.crash.refusal and case.optional:
            return Outcome(gap=Gap(REFUSED, f"unsupported: {result.symptom}"))
        else:
            faults.append(RoutineFault(**vars(result), routine=routine))
    if case.limit and faults and not any(fault.crash for fault in faults):
        return Outcome(gap=Gap(TORCH_LIMIT, case.limit))
    if case.habit:
        faults = [replace(fault, kind="convention", habit=case.habit) for fault in faults]
    return Outcome(faults)


def expectations(case: RoutineCase, readings: Readings) -> Sequence[Mapping[str, Right]]:
    if not isinstance(case.expected, Routine):
        return case.expected(readings) if case.expected else []
    twin = played(case.expected)
    assert not isinstance(twin, Fault)
    return as_rates(twin) if case.expected.entry.kind == "scheduler" else as_they_are(twin)


def as_rates(readings: Readings) -> list[dict[str, Right]]:
    largest = max(
        (abs(x) for each in readings for x in each.values() if abs(x) < np.inf), default=0
    )
    return [{k: Right(x, RATE_TOLERANCE * largest) for k, x in each.items()} for each in readings]


def as_they_are(readings: Readings) -> list[dict[str, Right]]:
    return [{key: Right(values, 0.0) for key, values in each.items()} for each in readings]


def _wrong_number(case: RoutineCase, routine: Routine, readings: Readings) -> list[RoutineFault]:
    """The first, if there is one."""
    expected = expectations(case, readings)
    for step, key, index in _wrong_places(readings, expected):
        curve = [for_json(row) for row in history(readings, expected, key, index)]
        rows = [row for row in curve if row["step"] <= step][-HISTORY:]
        finite = np.isfinite(float(rows[-1]["got"]))
        how = f"differs from {case.against}" if finite else "is not finite"
        is_rate = routine.entry.kind == "scheduler"
        symptom = f"the {key.partition(' of ')[0]} {how}" if is_rate else f"the average {how}"
        where = key + (f", element {list(index)}" if index else "")
        if "stop" in routine.arguments:
            where += f", resumed after {routine.arguments['stop']} steps"
        return [
            RoutineFault(
                kind="wrong",
                code=codes.DIFFERS if finite else codes.NOT_FINITE,
                symptom=symptom,
                message=(symptom if where == "lr" else f"{symptom} ({where})") + case.advice,
                step=step,
                tensor=key,
                element={"tensor": key, "index": list(index), "history": rows},
                routine=routine,
                curve=curve if is_rate else None,
            )
        ]
    return []


def _wrong_places(
    readings: Readings, expected: Sequence[Mapping[str, Right]]
) -> Iterator[tuple[int, str, tuple[int, ...]]]:
    for step, (reading, right) in enumerate(zip(readings, expected, strict=False)):
        for key, (value, allowed) in right.items():
            got = reading.get(key, np.nan)
            if type(got) is float and abs(got - value) <= allowed:
                continue
            with np.errstate(all="ignore"):
                ratios = excess(np.asarray(got), np.asarray(value), np.asarray(allowed))
            if (ratios > 1).any():
                yield step, key, tuple(map(int, np.unravel_index(ratios.argmax(), ratios.shape)))


def history(
    readings: Readings, expected: Sequence[Mapping[str, Right]], key: str, index: tuple[int, ...]
) -> Iterator[dict[str, Any]]:
    for step, (reading, right) in enumerate(zip(readings, expected, strict=False)):
        if key in right:
            parts = np.broadcast_arrays(reading.get(key, np.nan), *right[key])
            got, value, allowed = (float(part[index]) for part in parts)
            yield {"step": step, "got": got, "expected": value, "allowed": allowed}
