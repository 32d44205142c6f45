"""What judging one case gives."""

from dataclasses import dataclass, field
from typing import Any

from ..results.records import Cost
from ..results.verdicts import CaseVerdict, Gap, Kind, case_verdict
from ..scenarios.trace import Crash


@dataclass(frozen=True, kw_only=True)
class Fault:
    kind: Kind
    #: One of `optim_db.codes`, or an assertion's own.
    code: str
    #: What went wrong, without the numbers: faults of one cause share it.
    symptom: str
    message: str
    step: int | None = None
    #: The name of the parameter, if the fault is in one.
    param: str | None = None
    #: The key of the state, or `PARAM`, if the fault is in one tensor.
    tensor: str | None = None
    #: For a wrong element: tensor, index, got, expected, allowed, and the history by step.
    element: dict[str, Any] | None = None

    #: The largest error, over the largest magnitude in the tensor before or after the step.
    relative_error: float | None = None
    #: For a fault that is in no one element: what should hold of `param` and its `state`.
    claim: str | None = None
    crash: Crash | None = None
    #: The id of the known defect that accounts for it.
    known: str | None = None
    #: For a convention, the habit from which it departs.
    habit: str | None = None

    @classmethod
    def of(cls, crash: Crash, step: int | None = None, who: str = "") -> "Fault":
        symptom = f"{crash.error}: {crash.message.partition(chr(10))[0]}"
        message = f"{who}{crash.error}: {crash.message} ({crash.place})"
        return cls(
            kind="crash",
            code=crash.code,
            symptom=symptom,
            message=message,
            step=step,
            crash=crash,
        )


@dataclass(frozen=True)
class Outcome:
    faults: list[Fault] = field(default_factory=list)
    #: Why the case is not right, even if it has no fault.
    gap: Gap | None = None
    #: `None`, unless the case is there only to give advice.
    advice: list[str] | None = None
    #: A convention or a known defect behind which another fault could hide.
    screen: str | None = None
    cost: Cost | None = None

    @property
    def excuse(self) -> str | None:
        """Why its case, if that does not fail, may be wrong all the same."""
        return self.gap.reason if self.gap else self.screen

    @property
    def conclusive(self) -> bool:
        return self.gap is None

    @property
    def verdict(self) -> CaseVerdict:
        return case_verdict((fault.kind for fault in self.faults), self.gap)
