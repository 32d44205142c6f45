"""The scenario: parameters, options, and the events that happen to an optimizer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optim_db import COMPLEX, AsTensor, OptimizerInfo
from optim_db.defects import Repair
from optim_db.devices import type_name
from optim_db.options import Options

#: Always float64, holding values that the tensor's dtype represents exactly.
#: A complex tensor is held as its real view, with a last dimension of 2.
type Array = NDArray[np.float64]

#: Of the parameters, over all the steps of a trace. Their state takes a few times as many.
MOST_NUMBERS_KEPT = 2**20
#: From so many numbers on, a scenario is about their number.
LARGE = 1000


class _ByIdentity:
    """Compares by the identity of its arrays, which `inputs` caches for a run."""

    @cached_property
    def _identity(self) -> Hashable:
        raise NotImplementedError

    @cached_property
    def _hash(self) -> int:
        return hash(self._identity)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and self._identity == other._identity


@dataclass(frozen=True, eq=False)
class Param(_ByIdentity):
    name: str
    value: Array
    dtype: str
    device: str
    _: KW_ONLY
    group: int = 0
    #: Names of functions in `subjects.layouts`. `None` is contiguous, or coalesced if sparse.
    layout: str | None = None
    grad_layout: str | None = None
    #: The parameters of which this one is the flattened concatenation.
    parts: tuple["Param", ...] = ()
    #: It requires a gradient only while it gets one, and so not when the optimizer is built.
    frozen: bool = False
    #: For a DTensor, on each dimension of the mesh: the dimension of the tensor that is sharded,
    #: or "replicate". On a mesh of one, also "partial": a replica whose gradient is not yet summed.
    placements: tuple[int | str, ...] = ()

    @cached_property
    def _identity(self) -> Hashable:
        details = self.group, self.layout, self.grad_layout, self.parts, self.frozen
        return self.name, id(self.value), self.dtype, self.device, details, self.placements

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape[:-1] if self.dtype in COMPLEX else self.value.shape

    @property
    def size(self) -> int:
        return self.value.size // 2 if self.dtype in COMPLEX else self.value.size


@dataclass(frozen=True, eq=False)
class Step(_ByIdentity):
    #: By parameter name. A masked array is a sparse gradient, masked where nothing is stored.
    #: For an optimizer that needs a closure, they are the weights of `objective.losses`.
    grads: Mapping[str, Array]
    _: KW_ONLY
    #: The step must not happen. Under a GradScaler a gradient overflows; else it is left out.
    overflow: bool = False
    #: False saves the time of recording the result, in a long run.
    watched: bool = True
    #: Weight decay done by hand: these multiples of the parameter are added to its gradient,
    #: and taken off its result; and the result loses this share of itself.
    added_decay: float = 0
    subtracted_decay: float = 0
    final_decay: float = 0
    #: Gradients come from `zero_grad` with these keywords and a backward pass. `None` assigns them.
    zero_grad: Options | None = None

    @cached_property
    def _identity(self) -> Hashable:
        arrays = tuple((name, id(grad)) for name, grad in self.grads.items())
        decay = self.added_decay, self.subtracted_decay, self.final_decay
        return arrays, self.overflow, self.watched, decay, repr(self.zero_grad)

    @cached_property
    def is_sparse(self) -> bool:
        return any(isinstance(grad, np.ma.MaskedArray) for grad in self.grads.values())


@dataclass
class ReferenceState:
    """Where the reference stands with some parameters of one group."""

    options: Options
    #: The steps that they have made.
    count: int = 0
    #: Their values, and their state by the reference's names, as arrays that track rounding.
    value: Any = 0.0
    state: dict[str, Any] = field(default_factory=dict)


# Events and step modes act on a `Training` and write to a `Script`. Both are in `subjects`, the
# layer above, as is every subclass.


class Event(ABC):
    """Something that happens between two steps. A subclass is a frozen dataclass."""

    #: It leaves the arithmetic alone, so a scenario has the same tolerance without it.
    transparent = False

    @abstractmethod
    def play(self, training: Any) -> None:
        """Do it to the optimizer."""

    @abstractmethod
    def source(self, script: Any) -> Iterable[str]:
        """The lines of plain torch that do what `play` does."""

    def follow(self, reference: ReferenceState) -> None:  # noqa: B027
        """Do it to the reference, if it changes options or the step count."""

    @property
    def facts(self) -> Options:
        """What reports, known defects and baselines know it by."""
        return {}

    @property
    def is_input(self) -> bool:
        """Whether it gives the optimizer something new, which it may refuse."""
        return not self.transparent

    @property
    def adds_groups(self) -> tuple[int, ...]:
        """The groups that it adds, which the constructor therefore does not get."""
        return ()

    @property
    def moves_to(self) -> Options:
        """The "impl", "device", "dtype", "layout" or "mesh" that training changes to."""
        return {}


@dataclass(frozen=True)
class StepMode:
    """How each step is made. This one makes a plain step; a subclass overrides both sides."""

    #: As for an event.
    transparent = False
    #: Scalars such as the step size are then float32 tensors.
    float32_scalars = False
    #: It runs the compiler, which is slow and keeps state of its own.
    compiles = False

    def stepper(self, training: Any) -> Callable[[Step], None]:
        """The function that makes each step. This is called once, when the optimizer is built."""
        step: Callable[[Step], None] = training.step
        return step

    def setup_source(self, script: Any) -> Iterable[str]:
        """The lines that follow the building of the optimizer."""
        return ()

    def step_source(self, script: Any, step: Step) -> Iterable[str]:
        """The lines that make one step."""
        yield from script.step(step)


@dataclass(frozen=True)
class ParameterKind:
    """What parameters and dense gradients are made into. This one leaves them plain tensors.

    Each function takes and gives a list of tensors. Scripts quote them.
    """

    parameters: Callable[[list[Any]], list[Any]] | None = None
    gradients: Callable[[list[Any]], list[Any]] | None = None
    #: As an event's, in pairs.
    facts: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True, eq=False)
class Scenario(_ByIdentity):
    entry: OptimizerInfo
    impl: str | None
    #: Constructor arguments, other than those that select `impl`.
    options: Options
    params: tuple[Param, ...]
    events: tuple[Step | Event, ...]
    _: KW_ONLY
    #: The options that each group sets for itself.
    groups: tuple[Options, ...] = ({},)
    kind: ParameterKind = ParameterKind()
    mode: StepMode = StepMode()
    #: Of the known defects that are undone while it runs.
    repairs: tuple[Repair, ...] = ()
    #: The shape of the mesh of ranks that it runs on, each a process. Empty: it runs in this one.
    mesh: tuple[int, ...] = ()
    default_dtype: str = "float32"
    tf32: bool = False
    #: A closure evaluates the rugged form of the objective.
    rugged: bool = False
    #: A closure gives these answers in turn, and evaluates nothing.
    replies: tuple[tuple[float, float], ...] = ()
    #: The seed of the random numbers that the optimizer draws.
    draws: int = 0
    #: Facts that cannot be read off the rest, such as {"gradients": "tiny"}.
    tags: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def _identity(self) -> Hashable:
        events = tuple(event if isinstance(event, Step) else repr(event) for event in self.events)
        rest = [getattr(self, name) for name in _DETAILS]
        return self.entry, self.params, events, repr((self.impl, self.options, rest))

    @property
    def kwargs(self) -> dict[str, Any]:
        return {**self.options, **self.entry.impl(self.impl).kwargs}

    @property
    def steps(self) -> list[Step]:
        return [event for event in self.events if isinstance(event, Step)]

    @property
    def between_steps(self) -> list[Event]:
        return [event for event in self.events if isinstance(event, Event)]

    @property
    def first_groups(self) -> list[int]:
        """The groups that the constructor gets."""
        late = {index for event in self.between_steps for index in event.adds_groups}
        return [index for index in range(len(self.groups)) if index not in late]

    @property
    def options_by_group(self) -> list[Options]:
        """The options in force at the start, defaults included."""
        return [{**self.entry.defaults, **self.options, **group} for group in self.groups]

    @cached_property
    def size(self) -> int:
        """How many real numbers its parameters hold."""
        return sum(param.value.size for param in self.params)

    @cached_property
    def is_long(self) -> bool:
        """Whether a record of every step would take too much memory to keep."""
        return self.size * sum(step.watched for step in self.steps) > MOST_NUMBERS_KEPT

    @property
    def impls(self) -> list[str | None]:
        """Its own implementation, and then those that it resumes in."""
        later = (e.moves_to["impl"] for e in self.between_steps if "impl" in e.moves_to)
        return [self.impl, *later]

    @cached_property
    def is_sparse(self) -> bool:
        return any(step.is_sparse for step in self.steps)

    @property
    def is_large(self) -> bool:
        return self.size >= LARGE

    @property
    def has_tensor_options(self) -> bool:
        return any(
            isinstance(value, AsTensor)
            for options in (self.options, *self.groups)
            for value in options.values()
        )

    @property
    def random(self) -> bool:
        return any(param.dtype in self.entry.random for param in self.params)

    @property
    def emulated(self) -> bool:
        """Whether its CPU tensors must pass for CUDA tensors."""
        return bool(self.options.get("capturable")) and type_name(self.params[0].device) == "cpu"

    @property
    def interpreted(self) -> bool:
        """Whether Triton's interpreter stands in for a GPU."""
        return self.entry.impl(self.impl).triton and self.params[0].device == "cpu"

    @property
    def quantised(self) -> bool:
        """Whether the state of any of its parameters may be quantised."""
        return any(self.entry.quantises(param.size) for param in self.params)

    @property
    def stages(self) -> list["Scenario"]:
        """Its parts, for each of which new ranks start. An event with a new mesh begins one."""
        for index, event in enumerate(self.events):
            if index and isinstance(event, Event) and "mesh" in event.moves_to:
                rest = replace(self, events=self.events[index:], mesh=event.moves_to["mesh"])
                return [replace(self, events=self.events[:index]), *rest.stages]
        return [self]

    def param(self, name: str) -> Param:
        return next(param for param in self.params if param.name == name)

    def novelty(self) -> Iterator[tuple[Step | Event, bool]]:
        """Each step or event, with whether it gives the optimizer an input for the first time."""
        ever: set[Hashable] = set()
        lately: set[Hashable] = set()
        for event in self.events:
            if isinstance(event, Event):
                # After loading its own checkpoint, it must take all that it took before.
                lately = set() if event.is_input or event.moves_to else set(ever)
                yield event, event.is_input
            else:
                kinds = frozenset((name, type(grad)) for name, grad in event.grads.items())
                yield event, kinds not in lately
                if not event.overflow:
                    ever.add(kinds)
                    lately.add(kinds)

    def timeline(self) -> Iterator[tuple[Step | Event, list[Options]]]:
        """Each step or event, with the options then in force in each group, defaults included."""
        groups = [ReferenceState(options) for options in self.options_by_group]
        for event in self.events:
            if isinstance(event, Event):
                for group in groups:
                    event.follow(group)
            yield event, [group.options for group in groups]


#: The keyword fields that decide what a scenario does.
_DETAILS = [f.name for f in fields(Scenario) if f.kw_only and f.name != "tags"]
