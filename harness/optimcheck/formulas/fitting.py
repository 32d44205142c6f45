"""Fitting one algorithm to a class: which variant it computes, and where it departs."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from optim_db import OptimizerInfo
from optim_db.algorithms import Algorithm
from optim_db.algorithms.formula import Formula, evaluated
from optim_db.options import Options

from ..core.caches import per_run
from ..subjects.host.devices import impls_that_run
from .explaining import explained
from .extras import extras_of, with_defaults
from .mapping import formulas_for, keywords_of, suited
from .trials import NONSENSE, Misfit, Trial, fits_all, screening, trials_for

#: Of one class. More than this is another algorithm.
MOST_EDITS = 3
#: Of those that are nearest to a class, so many are edited.
MOST_VARIANTS = 48
#: Elements of a tensor for which even a full matrix of second moments is quick.
SMALL = 500


@dataclass(frozen=True)
class Departure:
    trial: Trial
    #: What the class should have computed in it.
    formula: Formula
    misfit: Misfit
    #: That formula with the edits that make it fit, if any do.
    explanation: Formula | None

    @property
    def edits(self) -> Sequence[str]:
        return self.explanation.edits[len(self.formula.edits) :] if self.explanation else ()

    @property
    def only_on_vectors(self) -> bool:
        return all(self.trial.steps[0][1][i].before.ndim < 2 for i in self.misfit.wrong)


@dataclass
class Fit:
    #: The class's entry, with its extras turned off.
    entry: OptimizerInfo
    #: With the edits of its departures.
    formula: Formula
    #: Those that it fits.
    trials: list[Trial] = field(default_factory=list)
    departures: list[Departure] = field(default_factory=list)
    #: Variants that were not tried, since `formula` fits.
    others: Sequence[Formula] = ()
    #: The options that had to be changed, and those that act and could not be.
    turned_off: Options = field(default_factory=dict)
    unmapped: Sequence[str] = ()

    @property
    def holds(self) -> bool:
        """Whether the formula fits, if only with edits or without some switches."""
        return bool(self.trials) and all(d.explanation or d.trial.switch for d in self.departures)

    @property
    def ties(self) -> list[Formula]:
        """The other variants that fit its trials."""
        return [formula for formula in self.others if fits_all(formula, self.trials)]

    @property
    def distance(self) -> tuple[Any, ...]:
        """Of two fits, the smaller is the better."""
        unexplained = [d.misfit[:3] for d in self.departures if not d.explanation]
        edits = sum(len(d.edits) for d in self.departures)
        unread = len(self.entry.defaults.keys() - keywords_of(self.formula))
        nearest = () if self.holds else (-len(self.trials), unexplained[-1:])
        changes = len(unexplained), edits, len(self.turned_off)
        return not self.holds, nearest, *changes, unread, self._unusual

    @property
    def _unusual(self) -> int:
        """Its variants; and its default form of decay, which tells an Adam from an AdamW."""
        formula, decays = self.formula, self.formula.of.decays
        flag = formula.options.get("decoupled_weight_decay")
        other = flag and decays and evaluated(flag, self.entry.defaults) == (decays[0] == "l2")
        return len(formula.choices) + bool(other)


def fit(
    entry: OptimizerInfo, algorithm: Algorithm, accepted: Sequence[str] = (), depth: int = 0
) -> Fit | None:
    """`None` if the class cannot be run beside it. `depth` is the most edits for one trial."""
    formulas, best = _unedited(entry, algorithm, tuple(accepted))
    if not (best and best.departures and depth):
        return best
    own, extras = best.entry, extras_of(best.entry, formulas[0])
    changes = [{name: off} for name, off in extras.items() if off is not ...]
    all_off = {k: v for change in changes for k, v in change.items() if not v}
    for change in filter(None, (*changes, all_off)):
        other = _fit(with_defaults(own, change), formulas, 0)
        if (
            other
            and other.distance[:3] < best.distance[:3]
            and len(other.trials) > len(best.trials)
        ):
            best = replace(other, turned_off=change)
    if best.departures:
        off = best.turned_off if best.trials else all_off
        best = replace(_fit(with_defaults(own, off), formulas, depth) or best, turned_off=off)
    if not best.trials:
        best = _on_one_parameter(best, formulas, depth) or best
    return replace(best, unmapped=[name for name, off in extras.items() if off is ...])


@per_run(256)
def _unedited(
    entry: OptimizerInfo, algorithm: Algorithm, accepted: tuple[str, ...]
) -> tuple[list[Formula], Fit | None]:
    """The variants, and their fit with no search."""
    own = _suited(entry, algorithm)
    formulas = [replace(f, edits=accepted) for f in formulas_for(own, algorithm)] if own else []
    if accepted and formulas:
        formulas[0].step_function()  # which refuses an edit of what the rule does not have
    return formulas, _fit(own, formulas, 0) if own and formulas else None


def _on_one_parameter(best: Fit, formulas: list[Formula], depth: int) -> Fit | None:
    """A class that mixes its parameters up fits no trial, which would hide any other slip."""
    (first,) = best.departures
    position = first.misfit.wrong[0]
    if first.trial.joined or not any(map(first.trial.alone(position).fits, formulas)):
        return None
    trials = [trial.alone(position) for trial in trials_for(best.entry, formulas[0])]
    alone = _fit(best.entry, formulas, depth, trials)
    mixed = replace(first, trial=replace(first.trial, words="with more than one parameter"))
    return replace(best, departures=[mixed, *alone.departures]) if alone else None


def is_worth_trying(entry: OptimizerInfo, algorithm: Algorithm) -> bool:
    """For a class that does not name it. A large trial is too much for one with a full matrix."""
    if max(map(np.prod, algorithm.needs.get("shapes", [()]))) > SMALL:
        return entry.works_in_half  # which is why those need such sizes
    return not (algorithm.needs and entry.coupling == "element")


def may_fit(entry: OptimizerInfo, algorithm: Algorithm) -> bool:
    """A quick test, for a search of the whole catalogue."""
    if not (is_worth_trying(entry, algorithm) and (own := _suited(entry, algorithm))):
        return False
    trial = screening(own, algorithm)
    return not trial.is_resolvable or any(map(trial.fits, formulas_for(own, algorithm)))


_suited = per_run(256)(suited)


def on_other_impls(best: Fit) -> Iterator[Fit]:
    """For a fit with no departures: those of the class's other implementations that have some."""
    first = best.trials[0].scenario
    for impl in impls_that_run(best.entry, first.params[0].device, first.params[0].dtype):
        if impl != first.impl:
            trials = list(trials_for(best.entry, best.formula, impl))
            other = _fit(best.entry, [best.formula, *best.others], 1, trials)
            if other and other.departures:
                yield other


def _fit(
    entry: OptimizerInfo, formulas: list[Formula], depth: int, trials: Sequence[Trial] = ()
) -> Fit | None:
    result, plain, given = Fit(entry, formulas[0]), formulas[0], len(formulas[0].edits)
    for trial in trials or trials_for(entry, plain):
        if trial.is_resolvable and (
            fitting := _from_the_first_to_fit(formulas, trial, result.trials)
        ):
            formulas = fitting
        elif misfits := _misfits(trial, (f for f in formulas if fits_all(f, result.trials))):
            formulas = _nearest_first(misfits)
            room = min(depth, MOST_EDITS + given - len(formulas[0].edits))
            found = explained(formulas[:MOST_VARIANTS], trial, result.trials, room) if room else []
            every = trials or trials_for(entry, plain)
            formulas, departure = _departure(trial, formulas, found, every)
            result.departures.append(departure)
            if not found:
                if trial.switch and not trial.switch.keys() & {"weight_decay"}:
                    continue
                break  # later trials have the decay too
        elif result.trials:
            continue  # the checks meet a crash or a NaN, and a refusal is no fault
        else:
            return None
        result.trials.append(trial)
    return replace(result, formula=formulas[0], others=formulas[1:])


def _from_the_first_to_fit(
    formulas: list[Formula], trial: Trial, earlier: list[Trial]
) -> list[Formula]:
    """The first of `formulas` fits the earlier trials. The rest are tried only if need be."""
    for index, formula in enumerate(formulas):
        if trial.fits(formula) and (not index or fits_all(formula, earlier)):
            return formulas[index:]
    return []


def _misfits(trial: Trial, formulas: Iterable[Formula]) -> dict[Formula, Misfit]:
    """Of those that can be compared with it. Empty if one fits, as when the class stands still."""
    misfits = {}
    for formula in formulas if trial.ends_finite else ():
        with contextlib.suppress(*NONSENSE):
            if not (misfit := trial.misfit(formula, quick=True)):
                return {}
            misfits[formula] = misfit
    return misfits


def _nearest_first(misfits: dict[Formula, Misfit]) -> list[Formula]:
    """By the steps, and then the parameters, that are right before one is wrong."""
    nearness = {f: (m.agreeing_steps, -m.wrong[0], *m[1:3]) for f, m in misfits.items()}
    return sorted(nearness, key=nearness.__getitem__)


def _departure(
    trial: Trial, formulas: list[Formula], found: list[Formula], every: Iterable[Trial]
) -> tuple[list[Formula], Departure]:
    """The formulas that go on, and the departure. Of edits that fit, the later trials choose."""
    if not found:
        misfit = trial.misfit(formulas[0])
        assert misfit
        return formulas, Departure(trial, formulas[0], misfit, None)
    resolvable = [other for other in every if other.is_resolvable]

    def siblings(best: Formula) -> list[Formula]:
        edited = (replace(formula, edits=best.edits) for formula in formulas)
        return [best, *(f for f in edited if f.fixed != best.fixed and trial.fits(f))]

    best = max(
        found[:MOST_VARIANTS], key=lambda formula: sum(other.fits(formula) for other in resolvable)
    )
    right = replace(best, edits=formulas[0].edits)
    wrong = trial.misfit(right)
    assert wrong
    return siblings(best), Departure(trial, right, wrong, best)
