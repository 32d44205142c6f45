"""The report of a run: its results, its exit status, and its JSON form."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NoReturn

from optim_db import BadInput
from optim_db.defects import DEFECT_IDS, DEFECTS, KnownDefect
from optim_db.releases import version
from optim_db.schema import decoded

from ..core import files
from ..core.wording import counted
from .causes import Cause, causes_of, conventional
from .pairs import pairs_of
from .records import Result
from .verdicts import CONCLUSIVE, VERDICTS

SCHEMA = 1
PASSED, FAILED, COULD_NOT_RUN = 0, 1, 2


@dataclass
class _Package:
    name: str
    version: str
    path: str
    #: Of its Python files; and of the same files in the git checkout where the run was made.
    digest: str | None = None
    checkout: str | None = None


@dataclass
class _Environment:
    torch: str = ""
    devices: dict[str, str] = field(default_factory=dict)
    tested: list[_Package] = field(default_factory=list)


@dataclass
class _Settings:
    targets: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    impls: list[str] = field(default_factory=list)
    dtypes: list[str] = field(default_factory=list)


@dataclass
class _Shard:
    number: int
    of: int
    #: A digest of the whole run's cells, and how many they are.
    plan: str = ""
    cells: int = 0
    #: How many of them it has, and by id where each of its rows is in the whole run.
    own_cells: int = 0
    order: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 1 <= self.number <= self.of:
            raise BadInput(f"there is no shard {self.number}/{self.of}")


@dataclass
class _Reach:
    lines: int
    reached: int
    missed: list[str]


@dataclass
class _Changed:
    ref: str
    chosen: dict[str, str]
    unaffected: list[str]
    lines: dict[str, list[str]]


@dataclass(kw_only=True)
class Report:
    environment: Annotated[dict[str, Any], _Environment] = field(default_factory=dict)
    settings: Annotated[dict[str, Any], _Settings] = field(default_factory=dict)
    #: For part of a run.
    shard: Annotated[dict[str, Any], _Shard] | None = None
    #: For a run of what a diff can affect: why each optimizer was chosen, and its changed lines.
    changed: Annotated[dict[str, Any], _Changed] | None = None
    #: For the base of a change, the targets that it does not have.
    absent: list[str] = field(default_factory=list)
    #: Optimizers and keywords that no entry covers.
    uncovered: list[str] = field(default_factory=list)
    #: For each class that had no entry, what was assumed of it and what could not be checked.
    assumptions: dict[str, list[str]] = field(default_factory=dict)
    #: For each optimizer: "judged: " or "not judged: ", and against what or why.
    formulas: dict[str, str] = field(default_factory=dict)
    #: Entries of the baseline whose faults no longer show.
    stale: list[str] = field(default_factory=list)
    #: Entries of the baseline with an empty list.
    too_wide: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: By optimizer, how many of its stepping, saving and loading lines ran, and which did not.
    reach: dict[str, Annotated[dict[str, Any], _Reach]] = field(default_factory=dict)
    #: Planned cells that have no result.
    missing: list[str] = field(default_factory=list)
    #: Why, where the harness or a reference was at fault.
    errors: list[str] = field(default_factory=list)
    #: "interrupted" or "first failure", if the run was cut short.
    stopped: str | None = None
    #: Reproducers, by case.
    scripts: dict[str, str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)

    @property
    def build(self) -> str:
        return str(self.environment.get("torch", "0"))

    @property
    def strict(self) -> bool:
        return bool(self.settings.get("strict"))

    @property
    def partial(self) -> bool:
        return bool(self.shard or self.stopped or self.missing)

    @property
    def tested_anything(self) -> bool:
        return any(result.verdict in CONCLUSIVE for result in self.results)

    @property
    def counted_costs(self) -> bool:
        return any(case.cost for result in self.results for case in result.cases)

    @property
    def is_an_empty_shard(self) -> bool:
        if not (self.shard and self.shard.get("cells")):
            return False
        return not self.shard.get("own_cells", self.shard["cells"] >= self.shard["number"])

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(result.verdict for result in self.results)
        return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}

    @property
    def known(self) -> list[str]:
        return sorted({f.known for result in self.results for f in result.findings if f.known})

    @property
    def fixed(self) -> list[str]:
        """Known defects whose cases ran, for every optimizer that has them, and were right."""
        if self.partial or self.settings.get("impls") or self.settings.get("dtypes"):
            return []
        silent = {name for result in self.results for name in result.awaited} - set(self.known)
        return sorted(d.id for d in DEFECTS if d.id in silent and self._rules_out(d))

    def _rules_out(self, defect: KnownDefect) -> bool:
        own = [r for r in self.results if r.optimizer in defect.optimizers]
        own = [result for result in own if result.check == defect.found_by]
        everywhere = {result.optimizer for result in own} >= set(defect.optimizers)
        hidden = any(
            f.known not in DEFECT_IDS for r in own for f in r.findings if f.kind != "convention"
        )
        return everywhere and not hidden and all(r.verdict != "inconclusive" for r in own)

    @property
    def unreached_changes(self) -> list[str]:
        """The changed lines that no optimizer ran."""
        changed = (self.changed or {}).get("lines", {})
        pairs = [(name, line) for name, lines in changed.items() for line in lines]
        ran = {
            line
            for name, line in pairs
            if line not in self.reach.get(name, {"missed": [line]})["missed"]
        }
        return list(dict.fromkeys(line for _, line in pairs if line not in ran))

    def add_reach(self, reach: Mapping[str, Mapping[str, Any]]) -> None:
        """Count also the lines that another process, shard or round ran."""
        for name, theirs in reach.items():
            ours = self.reach.get(name, theirs)
            missed = [line for line in ours["missed"] if line in theirs["missed"]]
            lines = ours["lines"]
            self.reach[name] = {"lines": lines, "reached": lines - len(missed), "missed": missed}

    def causes(self) -> list[Cause]:
        return causes_of(self.results)

    def conventions(self) -> list[Cause]:
        return causes_of(self.results, conventional)

    def conclusion(self) -> tuple[int, str]:
        """The exit status, and the reason for it."""
        lacking = f"{counted(len(self.missing), 'planned cell')} without a result"
        if self.stopped == "interrupted":
            more = f", {lacking}" if self.missing else ""
            return COULD_NOT_RUN, f"interrupted: a partial report{more}"
        if self.errors or (self.missing and not self.stopped):
            why = lacking if self.missing else counted(len(self.errors), "error")
            return COULD_NOT_RUN, f"incomplete: {why}"
        if any(result.fails() for result in self.results):
            return FAILED, "failed" + (", and stopped there" if self.stopped else "")
        if any(result.fails(self.strict) for result in self.results):
            return FAILED, "failed: --strict, and there are conventions or inconclusive cells"
        if self.strict and self.uncovered:
            return FAILED, "failed: --strict, and some options are not covered"
        if self.strict and self.stale:
            return FAILED, "failed: --strict, and the baseline has stale entries"
        if self.strict and self.too_wide:
            return FAILED, "failed: --strict, and the baseline has an empty list"
        if self.is_an_empty_shard:
            return PASSED, "passed: the other shards have every cell"
        if self.changed and not self.changed["chosen"]:
            return PASSED, f"passed: the diff against {self.changed['ref']} affects no optimizer"
        if self.counted_costs and not self.tested_anything:
            return PASSED, "counted the costs for `optimcheck compare`, and judged nothing"
        if not self.tested_anything:
            reasons = Counter(result.reason for result in self.results if result.reason)
            why = "; ".join(reason for reason, _ in reasons.most_common(3))
            return COULD_NOT_RUN, f"nothing conclusive ran: {why or 'no cell matches the filters'}"
        return PASSED, "passed"

    def to_json(self) -> str:
        causes = [{"headline": cause.headline, "cases": cause.cases} for cause in self.causes()]
        data = {
            "schema": SCHEMA,
            "status": self.conclusion()[0],
            "causes": causes,
            "fixed": self.fixed,
            "pairs": pairs_of(self.results),
            **vars(self),
            "results": [result.to_json() for result in self.results],
        }
        return json.dumps(data, allow_nan=False) + "\n"

    @classmethod
    def read(cls, path: Path) -> "Report":
        text = files.read(path)
        try:
            data = json.loads(text, parse_constant=_refuse)
            files.require_schema(data, SCHEMA, "`optimcheck run --json` writes a report")
            report = decoded(cls, data, required=("environment", "results"))
            version(report.build)
            return report
        except (json.JSONDecodeError, RecursionError) as error:
            raise BadInput(f"{path}: not valid JSON, perhaps cut short: {error}") from None
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from None


def _refuse(constant: str) -> NoReturn:
    raise BadInput(f"not valid JSON: it holds {constant}")
