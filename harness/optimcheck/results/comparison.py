"""Is a change worse than its base? Waivers play no part: a waived fault that is new is new."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field, replace

from optim_db import BadInput
from optim_db.names import require_known

from .causes import Cause, causes_of
from .changes import (
    Change,
    changes,
    comparable,
    find_changed_defaults,
    lost_refusals,
    new_conventions,
    with_moves,
)
from .costs import rises
from .extensions import is_replaced_by_extension
from .records import Finding, Result
from .report import FAILED, PASSED, Report
from .symptoms import family
from .verdicts import CONCLUSIVE, HABITS_ONLY, LEFT_OUT, NO_BUDGET


@dataclass
class Comparison:
    broke: list[Cause]
    fixed: list[Cause]
    #: By reason, the ids of cells that the base tested and the change does not, or less.
    untested: dict[str, list[str]]
    changed: list[Change] = field(default_factory=list)
    #: Changes that were said to be meant.
    accepted: list[Change] = field(default_factory=list)
    #: Optimizers of both runs whose numbers could not be compared.
    uncompared: list[str] = field(default_factory=list)

    @property
    def status(self) -> int:
        return FAILED if self.broke or self.untested or self.changed else PASSED


def same_inputs(base: Report, new: Report) -> bool:
    return all(base.settings.get(key) == new.settings.get(key) for key in ("seed", "profile"))


def require_two_trees(base: Report, new: Report) -> None:
    """Refuse two runs that cannot be those of a change and of its base."""
    ours, theirs = ([(r.shard or {}).get(key) for key in ("number", "of")] for r in (base, new))
    if base.shard and ours != theirs:
        raise BadInput("the base is shard {}/{}, and the change is not".format(*ours))
    before = {package["name"]: package for package in base.environment.get("tested", ())}
    for package in new.environment.get("tested", ()):
        old = before.get(package["name"], {})
        checkouts = {old.get("checkout"), package.get("checkout")} - {None}
        if len(checkouts) == 2 and old.get("digest") == package.get("digest"):
            raise BadInput(
                f"both runs tested the same {package['name']}, from {package['path']}, though "
                "their checkouts differ in it. Install each checkout before its run, or put it "
                "on PYTHONPATH"
            )


def compare(base: Report, new: Report, accept: Collection[str] = ()) -> Comparison:
    """`accept` names the optimizers whose numbers or costs were meant to change."""
    require_known(
        "optimizer", accept, dict.fromkeys(r.optimizer for r in (*base.results, *new.results))
    )
    unaffected = (new.changed or {}).get("unaffected", ())
    base = replace(base, results=[r for r in base.results if r.optimizer not in unaffected])
    before, after = _Faults(base), _Faults(new)
    exact = same_inputs(base, new)
    # A new cell may inherit a known defect. A dropped one fixes nothing, nor does a crash.
    broke = {
        id(finding)
        for result, finding in after
        if (before.lack(result, finding, exact) if before.tested(result) else not finding.known)
    }
    fixed = {
        id(finding)
        for result, finding in before
        if after.tested(result)
        and after.lack(result, finding, exact)
        and not after.crash_in(result, finding)
    }
    untested: dict[str, list[str]] = {}
    for old in base.results:
        reason = _loss(old, after.cells.get(old.id)) if old.verdict in CONCLUSIVE else None
        if reason and not is_replaced_by_extension(old, base, new):
            untested.setdefault(reason, []).append(old.id)
    moved = changes(base, new)
    both = set.intersection(*({r.optimizer for r in run.results if r.cases} for run in (base, new)))
    return Comparison(
        changed=[change for change in moved if change.optimizer not in accept],
        accepted=[change for change in moved if change.optimizer in accept],
        uncompared=sorted(both - comparable(base, new)),
        broke=causes_of(new.results, lambda finding: id(finding) in broke),
        fixed=causes_of(base.results, lambda finding: id(finding) in fixed),
        untested=untested,
    )


def differs(old: Result, new: Result) -> bool:
    """Whether one cell would be listed as changed, or as no longer tested."""
    lost = old.verdict in CONCLUSIVE and _loss(old, new)
    habits = new_conventions(old, new) or lost_refusals(old, new) or any(rises(old, new))
    return bool(lost or habits or find_changed_defaults(old, new) or with_moves(old, new).findings)


class _Faults:
    """One run's faults. Its methods are given a cell and a finding of the other run."""

    def __init__(self, report: Report) -> None:
        self.cells = {result.id: result for result in report.results}
        self.families = {_in_any_dtype(*fault) for fault in self}

    def __iter__(self) -> Iterator[tuple[Result, Finding]]:
        return ((result, fault) for result in self.cells.values() for fault in _faults(result))

    def tested(self, result: Result) -> bool:
        return result.id in self.cells and self.cells[result.id].verdict in CONCLUSIVE

    def crash_in(self, result: Result, finding: Finding) -> bool:
        own = self.cells[result.id].findings
        return any(f.kind == "crash" and f.label == finding.label for f in own)

    def lack(self, result: Result, finding: Finding, exact: bool) -> bool:
        own = self.cells[result.id]
        if own.died and not result.died:  # it may never have come to that case
            return False
        ours, theirs = (
            [c.facts for c in r.cases if c.label == finding.label] for r in (own, result)
        )
        if exact and ours == theirs:
            return _exactly(finding) not in map(_exactly, _faults(own))
        # On other inputs a fault may show in other cases and dtypes, or by another symptom.
        waived_alike = finding.known and any(f.known == finding.known for f in own.findings)
        return not waived_alike and _in_any_dtype(result, finding) not in self.families


def _faults(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if finding.kind != "convention"]


def _exactly(finding: Finding) -> Hashable:
    return family(finding.code, finding.symptom), finding.label, finding.facts.get("elements")


def _in_any_dtype(result: Result, finding: Finding) -> Hashable:
    place = result.optimizer, result.check, result.impl, result.device
    return place, family(finding.code, finding.symptom)


def _loss(old: Result, new: Result | None) -> str | None:
    if new is None:
        return "not in the run"
    if new.verdict not in CONCLUSIVE and new.reason not in (HABITS_ONLY, NO_BUDGET):
        news = (reason for reason in new.gaps if reason not in old.gaps)
        return f"{new.verdict}: {next(news, new.reason)}"
    if any(case.levels for case in old.cases):
        return None  # a new option deals the generated cases out anew
    kept = len(new.cases) + sum(case.gap == LEFT_OUT for case in new.skipped_cases)
    # A crash makes some checks add cases, which go when it is mended.
    was, still = (sum(f.kind == "crash" for f in result.findings) for result in (old, new))
    return "fewer cases" if new.cases and kept < len(old.cases) and still >= was else None
