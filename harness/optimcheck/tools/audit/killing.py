"""Running the gate on each mutant, in a fork, until a cell fails."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ...core import forking
from ...core.cell import Cell
from ...engine.execution import run_cell
from ...judging.fingerprints import fingerprint
from ...judging.routines import played
from ...results.comparison import differs
from ...results.records import Result
from ...results.symptoms import family
from ...subjects.code.monitoring import Line, record_lines
from ...subjects.host import ranks
from ...subjects.runner import kept_trace, traces_by_rank
from .mutants import Mutant
from .patching import Patchable, unused

# A mutant has hung once a cell takes this many times its usual CPU time, and some seconds more.
PATIENCE, GRACE = 10, 2
# After a crash, `compile` turns to the real compiler.
COMPILER_GRACE = 40


@dataclass(frozen=True)
class Fate:
    """How a mutant fared."""

    #: The cell that failed, or how the process died. `None` for a survivor.
    killed_by: str | None
    #: Some cell runs the line.
    reached: bool
    #: It is in an inherited helper that the class has no use for, and was not run.
    unused: bool = False


@dataclass(frozen=True)
class _Original:
    """A cell, as it runs on the code as it is."""

    cell: Cell
    result: Result
    lines: set[Line]
    faults: set[tuple[str, str]]
    seconds: float


class MutationRun:
    """The mutants of one optimizer, and the cells that must kill them."""

    def __init__(
        self, cells: Sequence[Cell], functions: Sequence[Patchable], mutants: Sequence[Mutant]
    ) -> None:
        self.mutants = mutants
        self.originals = [_observed(cell, functions) for cell in cells]
        lines_run = {line for original in self.originals for line in original.lines}
        self.unused = unused(functions, cells[0].entry.optim_cls, lines_run)
        #: By line, the cell that last killed there. It is tried first on the next mutant.
        self.last_killer: dict[int, str | None] = {}

    @property
    def failing(self) -> list[str]:
        return [original.cell.id for original in self.originals if original.faults]

    def fates(self, at_once: int) -> Iterator[Fate]:
        reached = [mutant for mutant in self.mutants if self._reaching(mutant)]
        killers = forking.forked_each(map(self._call, reached), max(1, at_once))
        for mutant in self.mutants:
            if not self._reaching(mutant):
                yield Fate(None, reached=False, unused=self._is_unused(mutant))
                continue
            outcome = next(killers)
            killer = outcome.symptom if isinstance(outcome, forking.Death) else outcome
            self.last_killer[mutant.edits[0].line] = killer
            yield Fate(killer, reached=True)

    def _is_unused(self, mutant: Mutant) -> bool:
        return all(edit.function in self.unused for edit in mutant.edits)

    def _reaching(self, mutant: Mutant) -> list[_Original]:
        if self._is_unused(mutant):
            return []
        lines = {(edit.function.path, n) for edit in mutant.edits for n in edit.lines}
        anywhere = mutant.edits[0].is_default
        return [original for original in self.originals if anywhere or lines & original.lines]

    def _call(self, mutant: Mutant) -> tuple[Callable[[], str | None], float]:
        likeliest = self.last_killer.get(mutant.edits[0].line)
        cells = sorted(self._reaching(mutant), key=lambda original: original.cell.id != likeliest)
        timeout = 60 + 10 * PATIENCE * sum(cell.seconds for cell in cells)  # for one that sleeps
        return lambda: _first_failure(mutant, cells), timeout


def _faults(result: Result) -> set[tuple[str, str]]:
    return {
        (finding.case, family(finding.code, finding.symptom))
        for finding in result.findings
        if not finding.known and (finding.kind != "convention")
    }


def _kills(result: Result, original: _Original) -> bool:
    """Whether the gate has a new fault; or, where it keeps fingerprints, `compare` a change."""
    compared = original.cell.settings.fingerprints
    return bool(_faults(result) - original.faults) or (
        compared and differs(original.result, result)
    )


def _forget_results(cell: Cell) -> None:
    for cached in (kept_trace, traces_by_rank, fingerprint, played):
        cell.caches.forget(cached)


def _observed(cell: Cell, functions: Sequence[Patchable]) -> _Original:
    lines: set[Line] = set()
    _forget_results(cell)
    start = time.process_time()
    with record_lines((function.live.__code__ for function in functions), lines):
        result = run_cell(cell)
    cell.caches.forget(ranks.kept)
    return _Original(cell, result, lines, _faults(result), time.process_time() - start)


def _first_failure(mutant: Mutant, cells: list[_Original]) -> str | None:
    forking.silence()  # what broken code prints would bury the survivors
    mutant.apply()
    _forget_results(cells[0].cell)
    for original in cells:
        grace = COMPILER_GRACE if original.cell.check == "compile" else GRACE
        signal.setitimer(signal.ITIMER_PROF, grace + PATIENCE * original.seconds)
        try:
            if _kills(run_cell(original.cell), original):
                return original.cell.id
        except Exception:  # the gate would end with status 2
            return original.cell.id
        finally:
            original.cell.caches.forget(ranks.kept)  # this fork is killed, and can tidy nothing up
    return None
