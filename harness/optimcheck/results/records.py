"""The records of a run. They are plain data, and the JSON report is made of them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal

from optim_db import BadInput

from ..core.cell import cell_id
from .symptoms import code_of_stored
from .verdicts import (
    HABITS_ONLY,
    INAPPLICABLE,
    NO_BUDGET,
    NO_CASES,
    OUT_OF_MEMORY,
    REFUSED,
    TOO_WIDE,
    UNKNOWN_LAW,
    UNRESOLVED,
    CaseVerdict,
    Gap,
    Kind,
    Verdict,
)

_Number = Literal["nan", "inf", "-inf"] | float | int


@dataclass
class _Row:
    step: int
    got: _Number
    expected: _Number
    allowed: _Number


@dataclass
class _Element:
    tensor: str
    index: list[int]
    history: list[_Row]

    def __post_init__(self) -> None:
        if not self.history:
            raise BadInput("an element's 'history' is empty")


@dataclass
class _Facts:
    elements: int = 0


@dataclass
class _UpdateFingerprint:
    projections: list[float | int]
    allowed: float | int


@dataclass(kw_only=True)
class Finding:
    #: What `optimcheck replay` takes.
    case: str
    kind: Kind
    #: What went wrong, for logic to go by: see `optim_db.codes`.
    code: str = ""
    kwargs: dict[str, Any]
    message: str
    #: The known defect that accounts for it.
    known: str | None = None
    #: The message without its numbers.
    symptom: str = ""
    #: The case's options and tags, and those of the parameter that went wrong.
    facts: Annotated[dict[str, Any], _Facts] = field(default_factory=dict)
    step: int | None = None
    #: For a wrong element: its tensor, its index, and got, expected and allowed step by step.
    element: Annotated[dict[str, Any], _Element] | None = None
    #: Of the parameter that went wrong.
    shape: list[int] | None = None
    #: Those of its `CaseRecord`.
    label: str = ""
    law: str = ""
    #: Other implementations and options that had a part: a twin's, a group's, or later ones.
    also: dict[str, list[Any]] = field(default_factory=dict)
    #: For a convention, the habit of torch.optim from which it departs.
    habit: str | None = None
    #: For a generated case that was shrunk, the facts without which the fault does not show.
    needs: list[str] | None = None
    #: For a wrong rate of a scheduler's, its row for every step of the run.
    curve: list[Annotated[dict[str, Any], _Row]] | None = None
    #: For a deviation that no edit explains, what identifies it to a baseline.
    fingerprint: Annotated[dict[str, Any], _UpdateFingerprint] | None = None

    def __post_init__(self) -> None:
        self.symptom = self.symptom or self.message
        self.code = self.code or code_of_stored(self.kind, self.symptom)


@dataclass
class Mark:
    """How far a case's parameters had moved after one step."""

    step: int
    #: The norm of the move.
    size: float | int
    #: By how much rounding could change a projection.
    allowed: float | int
    projections: list[float | int]


@dataclass
class Fingerprint:
    #: A digest. Only fingerprints of the same inputs can be compared.
    inputs: str
    marks: list[Mark]


@dataclass
class Cost:
    """What one step costs."""

    #: By the names of `optim_db.budget.COUNTS`.
    counts: dict[str, float | int]
    #: For each count, the share of each line. A line is "file:number: text".
    lines: dict[str, dict[str, float | int]]

    def spelt(self, name: str) -> str:
        times = name in ("state", "temporaries")
        return f"{self.counts[name]:g}" + " times the parameters" * times


@dataclass(kw_only=True)
class CaseRecord:
    """A case that ran, so that a report can tell what failing cases have and passing ones lack."""

    label: str
    #: What it was held to: the reference, a twin or an assertion, by name.
    law: str
    facts: dict[str, Any]
    outcome: CaseVerdict
    #: The sizes of the parameters in which nothing went wrong.
    sound_sizes: list[int]
    #: And their shapes.
    sound_shapes: list[list[int]] = field(default_factory=list)
    fingerprint: Fingerprint | None = None
    cost: Cost | None = None
    #: For one that is inconclusive, a code of `verdicts`.
    gap: str | None = None
    #: The same in words; or why some of its levels were undone.
    reason: str | None = None
    #: False if it could not have failed, as where any fault would be a convention.
    binding: bool = True
    #: For a point of the space of inputs: by dimension, its level; and those that were not judged.
    levels: dict[str, str] = field(default_factory=dict)
    undone: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        parts = {"fingerprint": self.fingerprint, "cost": self.cost}
        return vars(self) | {name: asdict(part) for name, part in parts.items() if part}

    @classmethod
    def from_json(cls, **data: Any) -> "CaseRecord":
        if given := data.get("fingerprint"):
            data["fingerprint"] = Fingerprint(given["inputs"], [Mark(**m) for m in given["marks"]])
        if given := data.get("cost"):
            data["cost"] = Cost(**given)
        return cls(**data)


@dataclass(kw_only=True)
class SkippedCase:
    """A case that was planned, and was not judged."""

    label: str
    reason: str
    #: The reason, as a code of `verdicts`.
    gap: str = INAPPLICABLE
    #: The optimizer refused it.
    refused: bool = False
    facts: dict[str, Any] = field(default_factory=dict)
    levels: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Older reports have only the flag.
        self.refused |= self.gap == REFUSED
        self.gap = REFUSED if self.refused else self.gap


@dataclass(kw_only=True)
class Result:
    """One cell's result."""

    #: The entry's name.
    optimizer: str
    subject: Literal["optimizer", "scheduler", "average"] = "optimizer"
    check: str
    impl: str | None
    dtype: str
    device: str
    verdict: Verdict
    reason: str | None = None
    findings: list[Finding] = field(default_factory=list)
    #: Some of its cases ran on a stand-in for a GPU or for the compiler.
    emulated: bool = False
    cases: list[CaseRecord] = field(default_factory=list)
    skipped_cases: list[SkippedCase] = field(default_factory=list)
    #: Known defects that should have shown in a case which was right.
    awaited: list[str] = field(default_factory=list)
    #: What is worth knowing, and fails nothing.
    advice: list[str] = field(default_factory=list)
    #: For `compare`, the doubtful inputs that it refuses. `None`: they were not tried.
    refuses: list[str] | None = None
    #: For `compare`, the defaults of a scheduler's or an average's constructor, if recorded.
    defaults: dict[str, Any] | None = None
    #: Of the wall clock.
    seconds: float | int = field(default=0.0, compare=False)

    @property
    def id(self) -> str:
        return cell_id(self.optimizer, self)

    @property
    def died(self) -> bool:
        """Whether its process crashed or hung, which leaves no record of any case."""
        return bool(self.findings and not self.cases)

    @property
    def gaps(self) -> list[str]:
        """For each case that was not run, or shows nothing, the reason."""
        unclear = (case for case in self.cases if case.outcome == "inconclusive")
        return [c.reason for c in self.skipped_cases] + [
            c.reason or TOO_WIDE.reason for c in unclear
        ]

    def fails(self, strict: bool = False) -> bool:
        doubtful = self.verdict == "inconclusive" or any(not f.known for f in self.findings)
        return self.verdict == "failed" or (strict and doubtful)

    def waive(self, reason: str, findings: list[Finding] | None = None) -> None:
        """Mark some findings, by default all, as known."""
        for finding in self.findings if findings is None else findings:
            finding.known = finding.known or reason
        if self.findings:
            self.decided()

    def decided(self) -> "Result":
        """Itself, with the verdict that its findings and cases now amount to."""
        self.verdict, self.reason = _verdict_of(self)
        return self

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "findings": list(map(vars, self.findings)),
            "cases": [case.to_json() for case in self.cases],
            "skipped_cases": list(map(vars, self.skipped_cases)),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Result":
        """Undo `to_json`. It checks nothing, so a user's file must go through `Report.read`."""
        parts: dict[str, Any] = {
            "findings": Finding,
            "cases": CaseRecord.from_json,
            "skipped_cases": SkippedCase,
        }
        return cls(**{**data, **{k: [make(**x) for x in data[k]] for k, make in parts.items()}})


def _verdict_of(result: Result) -> tuple[Verdict, str | None]:
    """A cell's verdict, and the reason if that is not conclusive.

    A cell passes only if most of its cases could have failed, and were right at every step.
    """
    if faults := [finding for finding in result.findings if finding.kind != "convention"]:
        return "known" if all(finding.known for finding in faults) else "failed", None
    binding = [case for case in result.cases if case.binding]
    right = sum(case.outcome == "right" for case in binding)
    doubts = [Gap(c.gap or UNRESOLVED, c.reason or "") for c in binding if c.outcome != "right"]
    doubts += [Gap(c.gap, c.reason) for c in result.skipped_cases if c.gap == OUT_OF_MEMORY]
    unknown = [gap for gap in doubts if gap.code == UNKNOWN_LAW]
    if unknown or len(doubts) >= max(1, right):
        return "inconclusive", (unknown or doubts)[0].reason or TOO_WIDE.reason
    if right:
        return "passed", None
    if result.cases:
        return "skipped", NO_BUDGET if result.cases[0].cost else HABITS_ONLY
    reasons = [result.reason, *(case.reason for case in result.skipped_cases)]
    return "skipped", reasons[-1] or NO_CASES
