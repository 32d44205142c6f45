"""The runs on which a class is compared with a formula, and how far a formula is from one."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from optim_db import OptimizerInfo, configs
from optim_db.algorithms import Algorithm
from optim_db.algorithms.formula import Formula
from optim_db.options import Options, spelt

from ..core.caches import per_run
from ..inference import short_runs
from ..inference.guesses import is_number
from ..judging.fingerprints import PROJECTIONS
from ..scenarios import transforms
from ..scenarios.inputs import Shape
from ..scenarios.scenario import Array, Scenario, Step
from ..scenarios.trace import PARAM, Trace, gathered
from ..subjects.events.set_options import with_lr_change
from ..subjects.runner import run
from .mapping import keywords_of

#: Enough for a rectifier to start, and for a lookahead to go back twice.
STEPS, LONG_STEPS = 12, 40
SHAPES: list[Shape] = [(6, 4), (5,), (3, 2, 2, 2)]
#: The norm of the first is above 10, where some rules clamp.
OTHER_SHAPES: list[Shape] = [(16, 24), (2, 3, 4), (), (3, 1)]
CONVOLUTIONS: list[Shape] = [(3, 2, 2, 2), (8, 2, 3)]
#: Of the update; and of the parameter, which many classes round to float32 on the way.
TOLERANCE, HALF_TOLERANCE, ROUNDING = 1e-4, 0.08, 3e-7
#: Standard deviations by which a projection may differ between two machines.
FINGERPRINT_MARGIN = 4
#: An option may be outside a rule's range, and an edit may mix names that do not go together.
NONSENSE = (ArithmeticError, TypeError, ValueError, NameError, LookupError, AttributeError)


class Move(NamedTuple):
    """One step of one parameter, as the class made it."""

    before: Array
    grad: Array
    after: Array
    state: dict[str, Array]
    #: The norm of the update, and how far another result may be.
    size: float
    allowed: float


class Misfit(NamedTuple):
    """Where a formula first leaves a trial. Of two, the smaller is the nearer."""

    #: Negated, as is the number of the formula's quantities that the class then holds too.
    agreeing_steps: int
    matching_state: int
    #: As a share of the update.
    error: float
    #: The positions of the parameters that are wrong, and the factor on the first one's update.
    wrong: tuple[int, ...] = ()
    factor: float = 1
    #: The first of the formula's state that differs from the class's of that name.
    quantity: str | None = None

    @property
    def step(self) -> int:
        return 1 - self.agreeing_steps


@dataclass(frozen=True, eq=False)
class Trial:
    #: What it adds to the trials before it, such as "with amsgrad=True". Empty for the first.
    words: str
    scenario: Scenario
    #: All parameters are one array to the formula.
    joined: bool
    #: The options that it turns on. The class can be held to the formula without them.
    switch: Options

    @cached_property
    def trace(self) -> Trace:
        return run(self.scenario)

    def alone(self, position: int) -> "Trial":
        """The trial with only one of its parameters."""
        params = self.scenario.params
        only = transforms.only(self.scenario, [params[position % len(params)].name])
        return replace(self, scenario=only)

    @cached_property
    def steps(self) -> list[tuple[Options, list[Move]]]:
        scenario = self.scenario
        names = [param.name for param in scenario.params]
        batches = [tuple(names)] if self.joined else [(name,) for name in names]
        events = [(e, groups[0]) for e, groups in scenario.timeline() if isinstance(e, Step)]
        share = HALF_TOLERANCE if scenario.entry.works_in_half else TOLERANCE
        frames = itertools.pairwise(frame for frame in self.trace if frame)
        steps = []
        for (step, options), (old, new) in zip(events, frames, strict=False):
            moves, given = [], {name: {"": grad} for name, grad in step.grads.items()}
            for batch in batches:
                before, after = gathered(old, batch, PARAM), gathered(new, batch, PARAM)
                size = float(np.linalg.norm(after - before))
                allowed = share * size + ROUNDING * float(np.linalg.norm(before))
                state = {key: x for key, x in new[batch[0]].items() if key != PARAM}
                moves.append(Move(before, gathered(given, batch, ""), after, state, size, allowed))
            steps.append((options, moves))
        return steps

    @cached_property
    def ends_finite(self) -> bool:
        values = (arrays[PARAM] for arrays in self.trace.last.values())
        return not self.trace.crash and all(np.isfinite(x).all() for x in values)

    @cached_property
    def is_resolvable(self) -> bool:
        """Whether it moved far enough to tell one rule from another."""
        steps = self.steps if self.ends_finite else ()
        return any(move.size > 5 * move.allowed for _, moves in steps for move in moves)

    def compute_fingerprint(self) -> dict[str, Any]:
        """Return seeded `projections` of the class's updates, and the error `allowed` in each."""
        moves = [move for _, step_moves in self.steps for move in step_moves]
        updates = np.concatenate([move.after - move.before for move in moves], axis=None).real
        # With weights of unit variance, an error's projection is about as large as its norm.
        weights = np.random.default_rng(0).choice([-1.0, 1.0], (PROJECTIONS, updates.size))
        allowed = FINGERPRINT_MARGIN * np.linalg.norm([move.allowed for move in moves])
        return {
            "projections": [float(f"{value:.6g}") for value in weights @ updates],
            "allowed": float(f"{allowed:.2g}"),
        }

    def misfit(
        self,
        formula: Formula,
        step_function: Callable[..., Any] | None = None,
        only: tuple[int, ...] = (),
        quick: bool = False,
    ) -> Misfit | None:
        """`None` if it fits. Each step starts from the class's parameter and its own state.

        It looks `only` at those parameters, and if `quick`, at none after one that is wrong.
        """
        function = step_function or formula.step_function()
        states: dict[int, dict[str, Any]] = {}
        with np.errstate(all="ignore"):
            for index, arguments in enumerate(_arguments(self, formula)):
                moves, wrong = self.steps[index][1], {}
                for position in only or range(len(moves)):
                    move = moves[position]
                    given = move.before, move.grad, states.get(position, {})
                    got, states[position] = function(*given, **arguments)
                    gap = got - move.after
                    if not np.vdot(gap, gap) <= move.allowed**2:
                        wrong[position] = got
                        if quick:
                            break
                if wrong:
                    return _misfit(index, moves, wrong, states)
        return None

    def fits(self, formula: Formula) -> bool:
        try:
            return not self.misfit(formula, quick=True)
        except NONSENSE:
            return False

    def states(self, formula: Formula) -> Iterator[tuple[dict[str, Any], Move]]:
        """The formula's state after each move."""
        function, states = formula.step_function(), dict[int, Any]()
        for arguments, (_, moves) in zip(_arguments(self, formula), self.steps, strict=True):
            for position, move in enumerate(moves):
                with np.errstate(all="ignore"):
                    given = move.before, move.grad, states.get(position, {})
                    states[position] = function(*given, **arguments)[1]
                yield states[position], move


def fits_all(formula: Formula, trials: Sequence[Trial]) -> bool:
    return all(trial.fits(formula) for trial in trials)


@per_run(64)
def _arguments(trial: Trial, formula: Formula) -> list[dict[str, Any]]:
    """For each step. A search tries many edits of one formula."""

    def context(t: int, moves: list[Move]) -> Options:
        norm = np.sqrt(sum(np.vdot(move.grad, move.grad) for move in moves))
        return {"t": t, "total_norm": lambda: norm, **constant}

    constant = {
        "initial_lr": trial.steps[0][0].get("lr"),
        "machine_eps": np.finfo(trial.scenario.params[0].dtype).eps,
    }
    return [
        formula.arguments(options, context(t, moves))
        for t, (options, moves) in enumerate(trial.steps, 1)
    ]


def _misfit(
    index: int, moves: list[Move], wrong: dict[int, Array], states: dict[int, dict[str, Any]]
) -> Misfit:
    first = next(iter(wrong))
    move = moves[first]
    arrays = {key: x for key, x in states[first].items() if isinstance(x, np.ndarray)}
    held = [
        key
        for key, ours in arrays.items()
        if ours.any() and any(same(ours, x) for x in move.state.values())
    ]
    namesakes = (key for key, x in arrays.items() if x.size == np.size(move.state.get(key, ())))
    errors = [
        np.linalg.norm(got - moves[i].after) / (moves[i].size or 1) for i, got in wrong.items()
    ]
    ours, theirs = move.before - wrong[first], move.before - move.after
    return Misfit(
        -index,
        -len(held),
        float(np.nan_to_num(max(errors), nan=np.inf)),
        tuple(wrong),
        float(np.vdot(ours, theirs) / np.vdot(ours, ours)),
        next((key for key in namesakes if not same(arrays[key], move.state[key])), None),
    )


def same(ours: Array, theirs: Array) -> bool:
    if np.size(ours) != theirs.size:
        return False
    gap = np.ravel(ours) - theirs.ravel()
    return bool(np.vdot(gap, gap) <= 1e-10 * np.vdot(theirs, theirs))


def other_values(entry: OptimizerInfo, formula: Formula) -> tuple[Options, list[Options]]:
    """For the keywords that a formula reads: numbers far from their defaults, and the switches."""
    read, showing = keywords_of(formula), formula.of.showing
    varied = {k: v for k, v in configs.richest(entry.levels).items() if k in read}
    numbers: dict[str, Any] = {}
    switches: list[Options] = []
    for name, default in entry.defaults.items():
        if name not in read and name not in showing:
            continue
        switches += [{name: x} for x in formula.of.switches.get(name, ()) if x != default]
        if type(default) is bool:
            switches.append({name: not default})
        elif name in showing or name in varied:
            numbers[name] = showing.get(name, varied.get(name))
        elif type(default) is float and 0 < abs(default) < np.inf:
            numbers[name] = float(f"{0.7 * default:.3g}")
        elif default is None and re.search("clip|_norm$|^beta", name):
            switches.append({name: 0.5})
        elif default == 0 and name in ("dampening", "lr_decay", "initial_accumulator_value"):
            switches.append({name: 0.25})
    return numbers, switches


def trials_for(entry: OptimizerInfo, formula: Formula, impl: str | None = None) -> Iterator[Trial]:
    """Each adds one thing to the last, so that two slips are met one at a time."""
    numbers, switches = other_values(entry, formula)
    showing, joined = formula.of.showing, formula.of.coupling == "all"
    decay = {"weight_decay": numbers["weight_decay"]} if "weight_decay" in numbers else {}
    usual = {
        **entry.defaults,
        **({"weight_decay": 0.0} if entry.defaults.get("weight_decay") else {}),
    }
    far = {**usual, **{name: value for name, value in numbers.items() if name not in decay}}

    def trial(words: str, options: Options, switch: Options | None = None, **details: Any) -> Trial:
        given = {k: v for k, v in options.items() if v != entry.defaults[k] or k in entry.axes}
        how = _Frozen(details, impl=impl)
        return _trial(entry, joined, words, _Frozen(given), _Frozen(switch or {}), how)

    small_eps = (
        {"eps": usual["eps"]} if is_number(usual.get("eps")) and "eps" not in showing else {}
    )
    yield trial("", {**far, **small_eps}, gradients="nonzero")
    yield trial("with a larger eps and small gradients", far)
    yield trial("after a change of lr", far, changes_lr=True)
    shown = {**usual, **{k: v for k, v in far.items() if k == "lr" or k in showing}}
    yield trial(
        "with its defaults", shown, gradients="nonzero", steps=LONG_STEPS, shapes=OTHER_SHAPES
    )
    if entry.ndim == 2 and "ndim" not in formula.of.needs:  # it may refuse only vectors
        yield trial("on convolutions", far, shapes=CONVOLUTIONS, any_ndim=True)
    for switch in filter(None, (decay, *switches)):
        words = f"with {spelt(switch)}"
        # Whether a gradient of 0 agrees with an update is anyone's choice.
        signs = {"gradients": "nonzero"} if formula.options.get("caution") in switch else {}
        yield trial(words, {**far, **decay, **switch}, switch, changes_lr=True, **signs)


def screening(entry: OptimizerInfo, algorithm: Algorithm) -> Trial:
    """A short run with the class's defaults, which all algorithms can share."""
    options = {k: v for k, v in configs.richest(entry.levels).items() if k == "lr"}
    options |= {"weight_decay": 0.0} if entry.defaults.get("weight_decay") else {}
    how = _Frozen(gradients="nonzero", steps=3, impl=None)
    return _trial(entry, algorithm.coupling == "all", "", _Frozen(options), _Frozen(), how)


class _Frozen(dict[str, Any]):
    """Options as the key of a cache, so that the algorithms of a search share their trials."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(repr(sorted(self.items())))


@per_run(256)
def _trial(
    entry: OptimizerInfo, joined: bool, words: str, options: Options, switch: Options, how: Options
) -> Trial:
    details = {"steps": STEPS, "shapes": SHAPES, **how}
    changes_lr, impl = details.pop("changes_lr", False), details.pop("impl")
    if details.pop("any_ndim", False):
        entry = replace(entry, ndim=None)
    if entry.shapes and not entry.quantised:  # the algorithm's own, for which it is well posed
        details |= {"shapes": entry.shapes, "steps": min(details["steps"], STEPS)}
    shapes = [s for s in details.pop("shapes") if not entry.quantises(int(np.prod(s)))]
    # A crash on convolutions is for the checks to report, and need not hide the formula.
    for own, dtype in itertools.product((shapes, shapes[:2]), ("float64", "float32")):
        scenario = short_runs.scenario(entry, {}, dtype, shapes=own, **details)
        scenario = replace(scenario, options=dict(options), impl=impl or scenario.impl)
        trial = Trial(words, with_lr_change(scenario) if changes_lr else scenario, joined, switch)
        if dtype in entry.dtypes and not trial.trace.crash:
            break
    return trial
