"""A fit and its departures, in the words of a report."""

from collections.abc import Iterator, Sequence

from optim_db.algorithms import Algorithm
from optim_db.algorithms.claim import Breach
from optim_db.algorithms.edits import ARROW, Edit
from optim_db.algorithms.formula import Formula, options_for
from optim_db.options import spelt

from .fitting import Departure, Fit


def described(fit: Fit, strength: str, findings: Sequence[Breach]) -> str:
    """One line: whether the class's formula was judged, and against what."""
    doubts = [finding.doubt for finding in findings if finding.doubt]
    if not fit.formula.of.can_fail:
        return f"not judged: it {_computes(fit)}; but {unconfirmed(fit.formula.of)}"
    if doubts and (not fit.holds or strength == "likeness"):
        return f"not judged: it {_computes(fit)}; but {doubts[0]}"
    return f"judged: it {_computes(fit)}" + ", which it does not claim" * (strength == "likeness")


def unconfirmed(algorithm: Algorithm) -> str:
    return f"fewer than two implementations confirm our {algorithm.name}"


def _computes(fit: Fit) -> str:
    if not fit.holds:
        return f"departs from {fit.formula.of.name}"
    ndim = " on matrices" if fit.formula.of.needs.get("ndim") == 2 else ""
    words = [f"computes {fit.formula}{ndim}"]
    if fit.formula.edits:
        words.append(f"except {'; '.join(fit.formula.edits)}")
    if fit.turned_off:
        words.append(f"once it is given {spelt(fit.turned_off)}")
    if unfit := [d.trial.words for d in fit.departures if not d.explanation]:
        words.append(f"but not {' or '.join(unfit)}")
    return ", ".join(words)


def identification(name: str, best: Fit | None, nearest: Sequence[Fit]) -> Iterator[str]:
    if best and best.holds:
        yield f"{name} {_computes(best)}."
    elif best:
        yield f"{name} computes no variant of {best.formula.of.name}."
    else:
        yield f"{name} computes none of the algorithms."
    for departure in best.departures if best else ():
        details = explanation(departure)[1]
        yield details[0].upper() + details[1:]
    if nearest:
        yield "The nearest, with no edit:"
    for fit in nearest:
        if not fit.departures:
            yield f"  {fit.formula}: it fits"
            continue
        first = fit.departures[0]
        where = f"agrees at first, but {first.trial.words} " if first.trial.words else ""
        size = f"by {first.misfit.error:.2%} of the update"
        yield f"  {fit.formula}: {where}departs at step {first.misfit.step}, {size}"


def explanation(departure: Departure) -> tuple[str, str]:
    """A departure in a few words, and in full."""
    algorithm, misfit, trial = departure.formula.of, departure.misfit, departure.trial
    start = f"it departs from {algorithm.name}"
    if departure.explanation:
        symptom = f"{start}: {'; '.join(departure.edits)}"
        return symptom, "\n".join([f"{start} ({algorithm.paper}):", *_side_by_side(departure)])
    quantity = f"state {misfit.quantity!r}" if misfit.quantity else "the update"
    moves = trial.steps[0][1]
    shapes = [str(list(moves[position].before.shape)) for position in misfit.wrong]
    where = "" if len(shapes) == len(moves) else f", for shape {' and '.join(shapes)}"
    return (
        f"{start}{f' {trial.words}' if trial.words else ''}, first in {quantity}",
        f"{start} ({algorithm.paper}), and no small edit explains how.\n"
        f"The first to differ is {quantity}, at step {misfit.step}{where}"
        f"{f', {trial.words}' if trial.words else ''}. The update is off by {misfit.error:.2%}.",
    )


def _side_by_side(departure: Departure) -> Iterator[str]:
    formula = departure.formula
    for text in departure.edits:
        right, computed = _lines(formula, text)
        yield from (f"  right     {right}", f"  computed  {computed}")
        formula = Formula(formula.algorithm, formula.options, formula.fixed, [*formula.edits, text])


def _lines(formula: Formula, text: str) -> tuple[str, str]:
    if ARROW in text:
        return formula.program.lines(Edit.parse(text, formula.of.rule.__name__))
    name = text.partition(" =")[0]
    # A modifier that is not there is off, whatever its default.
    usual = False if name in ("caution", "centralize") else options_for(formula.of)[name]
    return f"{name} = {formula.settings.get(name, usual)!r}", text
