"""Playing a scenario on its entry's reference, in an arithmetic that tracks rounding."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from optim_db.algorithms.formula import Formula
from optim_db.options import plain
from reference_impls.signatures import get_signature

from ..core.formats import format_of
from ..scenarios import objective
from ..scenarios.scenario import Array, Param, ReferenceState, Scenario, Step
from ..scenarios.trace import PARAM, Frame, Frames, gathered
from ..subjects.subject import WRAPPED_LR, subject_of


class Arithmetic(Protocol):
    def tensor(self, values: Any) -> Any: ...
    def option(self, value: float) -> Any: ...
    def initial(self, value: Any) -> Any: ...
    def stored(self, result: Any) -> Any: ...


class Computed(NamedTuple):
    """One tensor of a parameter, or of several as one flat array, in some arithmetic."""

    names: tuple[str, ...]
    key: str
    result: Any


def follow(
    scenario: Scenario, arithmetic: Callable[[Param], Arithmetic], resync: Frames | None = None
) -> Iterator[list[Computed]]:
    """What the reference gives after each step.

    With `resync`, each step starts from the optimizer's own tensors, so errors do not pile up.
    The caller must have judged those before it asks for the next step. The initial state,
    scalar state, step counts and options are always the reference's own.
    """
    if not can_follow(scenario):
        return
    batches = [_Batch(scenario, params, arithmetic(params[0])) for params in _batches(scenario)]
    # The frame before each step. The first is not needed, and has no state.
    frames = itertools.chain([None], itertools.islice(resync or (), 1, None))
    present = set(scenario.first_groups)
    for event in scenario.events:
        if not isinstance(event, Step):
            present.update(event.adds_groups)
            for batch in batches:
                if batch.params[0].group in present:
                    event.follow(batch)
            continue
        frame = next(frames, None)
        with np.errstate(all="ignore"):
            for batch in batches:
                if frame:
                    batch.resync(frame)
                if not event.overflow:
                    batch.step(event)
        yield [computed for batch in batches for computed in batch.results()]
        if any(batch.loses_state and not (resync and batch.can_read_state) for batch in batches):
            return  # nothing tells what the quantiser has left of it


def can_follow(scenario: Scenario) -> bool:
    """A rule that couples all parameters is given them as one array, with one set of options."""
    if scenario.entry.coupling != "all" or subject_of(scenario.entry).evaluates_loss:
        return True
    whole = all(len(step.grads) in (0, len(scenario.params)) for step in scenario.steps)
    return whole and len(scenario.groups) == 1


def _batches(scenario: Scenario) -> list[list[Param]]:
    """The parameters that are stepped together: for speed, all that an element-wise rule can."""
    coupling = scenario.entry.coupling
    if coupling == "tensor":
        return [[param] for param in scenario.params]
    batches = defaultdict(list)
    for param in scenario.params:
        history = [type(step.grads.get(param.name)) for step in scenario.steps]
        # Quantised state is judged by the largest element of its own tensor.
        apart = param.name if scenario.entry.quantises(param.size) else None
        alike = (param.dtype, param.device, apart, *history) if coupling == "element" else ()
        batches[param.group, alike].append(param)
    return list(batches.values())


class _State(dict[str, Any]):
    """Tells the arithmetic which values are initial state: an optimizer stores those too."""

    def __init__(self, items: dict[str, Any], arithmetic: Arithmetic) -> None:
        super().__init__(items)
        self.arithmetic = arithmetic

    def get(self, name: str, initial: Any = None) -> Any:
        return self[name] if name in self else self.arithmetic.initial(initial)


class _Batch(ReferenceState):
    """Parameters that the reference steps as one array."""

    def __init__(self, scenario: Scenario, params: list[Param], arithmetic: Arithmetic) -> None:
        # A wrapper that takes no lr starts with that of the optimizer which it wraps.
        wrapped = {"lr": WRAPPED_LR} if subject_of(scenario.entry).wraps_another else {}
        super().__init__({**wrapped, **scenario.options_by_group[params[0].group]})
        self.initial_lr = plain(self.options.get("lr"))
        self.evaluates_loss = subject_of(scenario.entry).evaluates_loss
        self.entry, self.params, self.arithmetic = scenario.entry, params, arithmetic
        self.names = tuple(param.name for param in params)
        self.value = arithmetic.tensor(self._joined([param.value for param in params]))
        self.rugged, self.replies = scenario.rugged, scenario.replies

    def _joined(self, arrays: list[Any]) -> Any:
        alone = len(arrays) == 1 and not self.evaluates_loss
        return arrays[0] if alone else np.concatenate(arrays, axis=None)

    @property
    def loses_state(self) -> bool:
        return bool(self.state) and any(self.entry.quantises(param.size) for param in self.params)

    @property
    def can_read_state(self) -> bool:
        return all(self.entry.state_key(name) for name in self.state)

    def resync(self, frame: Frame) -> None:
        self.value = self.arithmetic.tensor(gathered(frame, self.names, PARAM))
        for name, current in self.state.items():
            key = self.entry.state_key(name)
            if key and current.rounding.of_tensors and (current.ndim or len(self.names) == 1):
                values = gathered(frame, self.names, key)
                # Means of rows, say, may be kept with or without their axis.
                values = values.reshape(current.shape) if values.size == current.size else values
                self.state[name] = self.arithmetic.tensor(values)

    def step(self, step: Step) -> None:
        entry, arithmetic = self.entry, self.arithmetic
        assert entry.reference is not None
        if not any(name in step.grads for name in self.names):
            return
        if entry.coupling == "tensor" and not self.params[0].size:  # it has no maximum to take
            return
        grads = [step.grads.get(p.name, np.zeros(p.value.shape)) for p in self.params]
        grad = self._joined([np.ma.filled(grad, 0) for grad in grads])
        kwargs = {name: self._option(plain(self.options[name])) for name in entry.defaults}
        if "present" in (asked := _keywords(entry.reference)):
            kwargs["present"] = self._joined([~np.ma.getmaskarray(grad) for grad in grads])
        takes_lr = "lr" in asked or isinstance(entry.reference, Formula)
        if takes_lr and "lr" in self.options and "lr" not in kwargs:
            kwargs["lr"] = self._option(plain(self.options["lr"]))
        if "total_norm" in asked:
            kwargs["total_norm"] = lambda: np.linalg.norm(arithmetic.tensor(_all_gradients(step)))
        if "initial_lr" in asked:
            kwargs.setdefault("initial_lr", self._option(self.initial_lr))
        if "machine_eps" in asked:
            kwargs["machine_eps"] = 2 * format_of(self.params[0].dtype).unit

        self.count += 1
        given = self._objective(grad) if self.evaluates_loss else arithmetic.tensor(grad)
        value, state = entry.reference(
            self.value, given, _State(self.state, arithmetic), t=self.count, **kwargs
        )
        self.value = arithmetic.stored(value)
        self.state = {name: arithmetic.stored(item) for name, item in state.items()}

    def _option(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._option, value))
        rounds = isinstance(value, float) and value and math.isfinite(value)
        return self.arithmetic.option(value) if rounds else value

    def _objective(self, weights: Array) -> Callable[[Any], tuple[Any, Any]]:
        reply = objective.replying(self.replies)

        def replay(x: Any) -> tuple[Any, Any]:
            loss, slope = reply(x.runs[0].item())
            return self.arithmetic.tensor(float(loss)), self.arithmetic.tensor([float(slope)])

        def evaluate(x: Any) -> tuple[Any, Any]:
            # The closure works in float64, and rounds only the gradient that it hands over.
            grad = x.like(objective.gradient(x.runs, weights, self.rugged))
            return x.like(
                objective.losses(x.runs, weights, self.rugged).sum(axis=1)
            ), self.arithmetic.stored(grad)

        return replay if self.replies else evaluate

    def results(self) -> Iterator[Computed]:
        """Its state, and then its parameters: a wrong moment says more than the update."""
        entry = self.entry
        # An optimizer that couples a group keeps its state with the first parameter.
        owners = self.names[:1] if self.evaluates_loss else self.names
        if entry.step_count and self.count:
            yield Computed(owners, entry.step_count, self.count)
        for name, item in self.state.items():
            if key := entry.state_key(name):
                yield Computed(owners, key, item)
        yield Computed(self.names, PARAM, self.value)


def _all_gradients(step: Step) -> Array:
    return np.concatenate([np.ma.filled(grad, 0) for grad in step.grads.values()], axis=None)


@cache
def _keywords(reference: Callable[..., Any]) -> set[str]:
    return set(get_signature(reference).parameters)
