"""From a class's fits to its claim: what it is held to, and which departures fail it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from optim_db import BadInput, OptimizerInfo
from optim_db.algorithms import Algorithm, algorithm_named, catalogue
from optim_db.algorithms.claim import Breach, Claim, Declared
from optim_db.options import spelt

from ..subjects.subject import subject_of
from .claims import claimed_by, relatives_of
from .describing import described, explanation, unconfirmed
from .entries import held, with_formula
from .fitting import Departure, Fit, fit, is_worth_trying, may_fit, on_other_impls

#: The most edits for one trial: for a class that claims the algorithm, and for any other.
CLAIM_DEPTH, OTHER_DEPTH = 2, 1
NO_CLAIM = 'is = "none"'


def claim_of(entry: OptimizerInfo, address: str, declared: Declared | None = None) -> Claim:
    if declared and not declared.algorithm:
        return Claim("not judged: it is declared to claim no algorithm")
    if not subject_of(entry).steps_plainly:
        return Claim("not judged: its step takes more than dense gradients")
    if "float32" in entry.random:  # but perhaps not with the options of the trials
        strength, best = "claim", _searched(entry, *_claimed(entry, declared), depth=0)
        if not best or best.departures:
            return Claim("not judged: it draws random numbers")
    else:
        strength, best = best_fit(entry, declared)
    if not best:
        return Claim("not judged: no algorithm of the catalogue fits it")
    algorithm = best.formula.of
    if entry.wraps and algorithm.name == "SGD":
        return Claim("not judged: in a plain loop, it only steps the optimizer that it wraps")
    findings = _findings(entry, best, strength, address)
    for_the_checks = _for_the_checks(best)
    return Claim(
        described(best, strength, findings),
        algorithm.name,
        for_the_checks,
        binding=strength == "claim" and algorithm.can_fail,
        departures=[*findings, *_of_other_impls(best)],
        ties=best.ties if for_the_checks else (),
    )


def _findings(entry: OptimizerInfo, best: Fit, strength: str, address: str) -> list[Breach]:
    # What no edit explains in a class that claims nothing is its own affair.
    departures = (d for d in best.departures if d.explanation or strength == "claim")
    findings = [_finding(best, departure, strength, address) for departure in departures]
    if not best.holds and (other := _best_of_all(entry)) and not other.departures:
        return [replace(f, details=f"It computes {other.formula}.\n{f.details}") for f in findings]
    return findings


def _of_other_impls(best: Fit) -> Iterator[Breach]:
    for other in () if best.departures or best.entry.works_in_half else on_other_impls(best):
        named = (departure for departure in other.departures if departure.explanation)
        yield from (_finding(other, departure, "claim", None) for departure in named)


def _for_the_checks(best: Fit) -> OptimizerInfo | None:
    """`None` if only the trials can judge it: on other shapes it is ill-posed, or too rough."""
    algorithm, entry = best.formula.of, best.entry
    rough = entry.works_in_half or entry.quantised or "float32" in entry.random
    if not best.holds or algorithm.trials_only or "shapes" in algorithm.needs or rough:
        return None
    # A paper says what a schedule of lr does, but takes its other options as constants.
    constants = entry.defaults.keys() - {"lr", "weight_decay"}
    return replace(held(best), constructor_only=sorted({*entry.constructor_only, *constants}))


def best_fit(entry: OptimizerInfo, declared: Declared | None = None) -> tuple[str, Fit | None]:
    """With "claim", "relative" or "likeness", for how the class stands to that algorithm."""
    claimed, accepted = _claimed(entry, declared)
    if best := _searched(entry, claimed, accepted, CLAIM_DEPTH):
        return "claim", best
    if declared:
        why = "it lacks an option of that rule" + ", or an edit does not run" * bool(accepted)
        raise BadInput(f"it cannot be compared with {declared.algorithm}: {why}")
    relatives = relatives_of(entry.optim_cls)
    exact = _best([fit(entry, algorithm) for algorithm in relatives])
    if not exact or exact.departures:
        exact = _best([exact, _best_of_all(entry)])
    if exact and not exact.departures:
        return "relative" if exact.formula.of in relatives else "likeness", exact
    edited = _searched(entry, relatives, (), OTHER_DEPTH)
    if edited and edited.holds:
        return "relative", edited
    # A search of the whole catalogue would take minutes, so only one that fits in part is edited.
    partly = fit(entry, exact.formula.of, depth=OTHER_DEPTH) if exact and exact.trials else None
    return "likeness", partly if partly and partly.holds else None


def _claimed(
    entry: OptimizerInfo, declared: Declared | None
) -> tuple[list[Algorithm], Sequence[str]]:
    """The algorithms that it claims, and the departures that are accepted."""
    if declared:
        return [algorithm_named(declared.algorithm)], declared.accepted
    return claimed_by(entry.optim_cls), ()


def _searched(
    entry: OptimizerInfo, algorithms: Sequence[Algorithm], accepted: Sequence[str], depth: int
) -> Fit | None:
    """The best fit with edits. The search starts at the nearest, and ends at one that holds."""
    unedited, searched = [], []
    for algorithm in algorithms:
        unedited.append(near := fit(entry, algorithm, accepted))
        if near and not near.departures:
            return near
    for near in _in_order(unedited):
        edited = fit(entry, near.formula.of, accepted, depth)
        if edited and edited.holds:
            return edited
        searched.append(edited)
    return _best(searched)


def nearest(entry: OptimizerInfo) -> list[Fit]:
    return _in_order(
        fit(entry, algorithm) for algorithm in catalogue() if is_worth_trying(entry, algorithm)
    )


def _best_of_all(entry: OptimizerInfo) -> Fit | None:
    return _best(fit(entry, each) for each in catalogue() if may_fit(entry, each))


def _in_order(fits: Iterable[Fit | None]) -> list[Fit]:
    return sorted(filter(None, fits), key=lambda each: each.distance)


def _best(fits: Iterable[Fit | None]) -> Fit | None:
    return next(iter(_in_order(fits)), None)


def _finding(best: Fit, departure: Departure, strength: str, address: str | None) -> Breach:
    """Without an address it cannot be accepted, as the class's implementations disagree."""
    algorithm = best.formula.of
    symptom, details = explanation(departure)
    if best.turned_off:
        details += f"\nTo compare it, optimcheck set {spelt(best.turned_off)}."
    doubt = None
    if address and not algorithm.can_fail:
        doubt = unconfirmed(algorithm)
    elif strength == "likeness":
        doubt = "it does not claim that algorithm"
    elif algorithm.for_matrices and departure.only_on_vectors and not departure.explanation:
        doubt = f"what vectors get is no part of {algorithm.name}"
    elif best.entry.takes in ("model", "named_parameters") and not departure.explanation:
        doubt = "its rule may go by the names of the parameters"
    elif best.unmapped and not departure.explanation:
        doubt = f"optimcheck can neither map nor turn off {', '.join(best.unmapped)}"
    accept = f"is = {json.dumps(algorithm.name)}, except = {json.dumps(list(best.formula.edits))}"
    advice = "If that is meant" if departure.explanation else "If it is another algorithm"
    line = f"{json.dumps(address)} = {{ {accept if departure.explanation else NO_CLAIM} }}"
    if address:
        details += (
            f"\n{advice}, add to pyproject.toml, under [tool.optimcheck.algorithms]:\n  {line}"
        )
    entry = with_formula(best.entry, departure.formula, [departure.trial])
    fingerprint = None if departure.explanation else departure.trial.compute_fingerprint()
    scenario = replace(departure.trial.scenario, entry=entry)
    return Breach(scenario, symptom, details, doubt, fingerprint)
