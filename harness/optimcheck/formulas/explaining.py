"""Looking for the edit or two that make a formula fit a trial."""

import ast
import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from optim_db.algorithms.edits import Edit, expression
from optim_db.algorithms.formula import Formula, options_for

from .mapping import ANNOUNCED
from .slips import slips, usage_in
from .trials import NONSENSE, Misfit, Trial, fits_all

#: The variants that a search starts from, and the edits that it goes on from.
STARTS, BEAM = 3, 5
_DECAYS = ("l2", "decoupled", "after", "proximal")


class _Attempt(NamedTuple):
    formula: Formula
    edit: str
    misfit: Misfit | None

    @property
    def edited(self) -> Formula:
        return replace(self.formula, edits=[*self.formula.edits, self.edit])


def explained(
    formulas: Sequence[Formula], trial: Trial, earlier: Sequence[Trial], depth: int
) -> list[Formula]:
    """The formulas with the fewest more edits that fit this trial and the earlier ones."""
    by_misfit = {_rounded(m): f for f in reversed(formulas) if (m := trial.misfit(f))}
    beam = [by_misfit[key] for key in sorted(by_misfit)[:STARTS]]
    for level in range(depth):
        # A named departure is cheap to try, so the first level tries it on every variant.
        attempts = [a for formula in (beam if level else formulas) for a in _named(formula, trial)]
        if found := _fitting(attempts, trial, earlier):
            return found
        for formula in beam:
            own = list(_in_the_source(formula, trial))
            if found := _fitting(own, trial, earlier):
                return sorted(found, key=_complexity)
            attempts += own
        nearest = {_rounded(a.misfit): a for a in reversed(attempts) if a.misfit}
        if not level:  # a near miss may be the right edit, in another variant
            edits = dict.fromkeys(nearest[key].edit for key in sorted(nearest)[:BEAM])
            crossed = (_Attempt(f, edit, None).edited for edit in edits for f in formulas)
            if found := [formula for formula in crossed if fits_all(formula, [trial, *earlier])]:
                return found
        keeping = (nearest[key].edited for key in sorted(nearest)[: 4 * BEAM])
        beam = [formula for formula in keeping if fits_all(formula, earlier)][:BEAM]
    return []


def _complexity(formula: Formula) -> tuple[bool, int]:
    """Of edits that fit, the likeliest is in the rule itself, and adds the least to it."""
    edit = Edit.parse(formula.edits[-1], rule := formula.of.rule.__name__)
    old, new = (len(list(ast.walk(expression(text)))) for text in (edit.old, edit.new))
    return edit.function != rule, new - old


def _rounded(misfit: Misfit) -> tuple[int, int, int, float]:
    error = float(f"{misfit.error:.5g}")
    return misfit.agreeing_steps, len(misfit.wrong), misfit.matching_state, error


def _fitting(attempts: list[_Attempt], trial: Trial, earlier: Sequence[Trial]) -> list[Formula]:
    """An attempt was judged only on the parameters that were wrong, and may hold only for those."""
    hopeful = [attempt for attempt in attempts if not attempt.misfit]
    everywhere = [attempt.edited for attempt in hopeful]
    if found := [formula for formula in everywhere if fits_all(formula, [trial, *earlier])]:
        return found
    somewhere = (formula for attempt in hopeful for formula in _by_rank(attempt, trial))
    return [formula for formula in somewhere if fits_all(formula, [trial, *earlier])]


def _by_rank(attempt: _Attempt, trial: Trial) -> Iterator[Formula]:
    """The edit, made only for the numbers of dimensions that the wrong parameters have."""
    if "->" not in attempt.edit or not (misfit := trial.misfit(attempt.formula)):
        return
    rule = attempt.formula.of.rule.__name__
    edit, moves = Edit.parse(attempt.edit, rule), trial.steps[0][1]
    ranks = sorted({moves[position].before.ndim for position in misfit.wrong})
    for test in (f"== {ranks[0]}", f">= {ranks[0]}", f"<= {ranks[-1]}"):
        new = f"{edit.new} if grad.ndim {test} else {edit.old}"
        yield attempt._replace(edit=edit._replace(new=new).spelt(rule)).edited


def _named(formula: Formula, trial: Trial) -> Iterator[_Attempt]:
    """Departures for which the rule or a modifier has an option."""
    algorithm = formula.of
    offered = (name for name in ANNOUNCED if name in options_for(algorithm))
    choices = {**dict.fromkeys(offered, (True,)), **algorithm.departures}
    if algorithm.decays and "weight_decay" in formula.options:
        choices |= {"decay": _DECAYS, "fixed_decay": (True,)}
    if "decoupled_weight_decay" in (formula.fixed if algorithm.decays else algorithm.own_options):
        choices |= {"decoupled_weight_decay": (False, True)}
    usual = {**options_for(algorithm), **dict.fromkeys(ANNOUNCED, False), **formula.settings}
    for name, values in choices.items():
        for value in (v for v in values if v != usual[name] and name not in formula.options):
            attempt = _Attempt(formula, f"{name} = {value!r}", None)
            with contextlib.suppress(*NONSENSE):
                yield attempt._replace(misfit=trial.misfit(attempt.edited))


def _in_the_source(formula: Formula, trial: Trial) -> Iterator[_Attempt]:
    program, rule = formula.program, formula.of.rule.__name__
    if not (misfit := trial.misfit(formula)):
        return
    edits = list(_factors(formula, misfit))
    if not trial.scenario.entry.works_in_half:  # else its rounding would hide which slip it is
        traced = formula.step_function(from_source=True)
        edits += slips(program, usage_in(program, lambda: trial.misfit(formula, traced)))
    for edit in edits:
        with contextlib.suppress(*NONSENSE, SyntaxError):
            result = trial.misfit(formula, formula.step_function(edit), misfit.wrong)
            yield _Attempt(formula, edit.spelt(rule), result)


def _factors(formula: Formula, misfit: Misfit) -> Iterator[Edit]:
    """A step that is too long or too short: by a constant, from some step on, or by its shape."""
    rule = formula.of.rule.__name__
    if not math.isfinite(misfit.factor) or "lr" not in formula.program.sources[rule].slots:
        return
    # A chain of arbitrary constants would fit anything, so only a first edit may have a long one.
    lengths = (2,) if formula.edits else (2, 8)
    constants = dict.fromkeys(round(misfit.factor, digits) for digits in lengths)
    factors = [f"{constant!r} * lr" for constant in constants]
    if misfit.step > 1:
        factors += [f"{factor} if t >= {misfit.step} else lr" for factor in factors]
    for size in ("t", "grad.size", "grad.shape[0]", "grad.shape[-1]", "max(grad.shape)"):
        factors += [f"lr {sign} {size}{root}" for sign in "*/" for root in ("", " ** 0.5")]
    # The decay may be as far off as the step.
    for function in (rule, *{"decaying"} & formula.program.sources.keys()):
        yield from (Edit(function, "lr", factor) for factor in factors)
