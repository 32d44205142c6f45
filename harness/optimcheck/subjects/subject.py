"""The one boundary to the code under test."""

import inspect
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from optim_db import OptimizerInfo
from optim_db.options import Options
from reference_impls.signatures import get_signature

from ..core.caches import per_run
from ..core.errors import InapplicableCase
from ..scenarios.trace import PARAM
from .code.signature import REQUIRED, keywords
from .data import tensors
from .data.first_argument import ADAPTERS, with_group_keys
from .host import ranks
from .scripts import literals
from .scripts.quoting import Names

Closure = Callable[[], Any]
#: Of the plain SGD that an optimizer gets if it wraps another.
WRAPPED_LR = 0.05


class Subject:
    """An entry's optimizer: how it is built, stepped, read, saved and loaded.

    Nothing else reads the fields of an entry that say so. Options are given by the entry's names.
    """

    def __init__(self, entry: OptimizerInfo) -> None:
        self._entry = entry
        self._constructor = entry.factory or entry.optim_cls
        #: It evaluates a loss, as often as it likes, where others are handed gradients.
        self.evaluates_loss = entry.needs_closure
        #: Its gradients must carry the graph that made them.
        self.differentiates = entry.needs_graph
        #: One step takes more than a call of `step`.
        self.has_protocol = entry.protocol is not None
        #: Its update is made from another optimizer's.
        self.wraps_another = entry.wraps
        #: It has `train()` and `eval()`.
        self.has_modes = entry.train_mode
        #: It shares out its work among the ranks of a process group.
        self.uses_ranks = entry.process_group
        #: What each of its groups must hold, besides parameters and options.
        self.group_keys = entry.group_keys
        #: A step calls the closure itself.
        self.calls_closure = self.evaluates_loss or self.has_protocol
        #: It is handed dense gradients, as a backward pass leaves them, and then told to step.
        self.steps_plainly = "dense" in entry.gradients and not (
            self.calls_closure or self.differentiates
        )

    def key(self, option: str) -> str:
        """Its own name for an option."""
        return self._entry.aliases.get(option, option)

    def arguments(self, options: Options) -> dict[str, Any]:
        """All that the constructor gets with these options, under its own names."""
        return {**self._entry.kwargs, **self._renamed(options)}

    def variable_keywords(self) -> Iterator[tuple[str, str, Any]]:
        """The keyword, the option's name and the default of each that the entry does not fix."""
        entry = self._entry
        ours = {theirs: name for name, theirs in entry.aliases.items()}
        # A class's signature is not what its factory takes.
        for keyword, default in ({} if entry.factory else keywords(entry.optim_cls)).items():
            name = ours.get(keyword, keyword)
            if name in entry.defaults or not (default is REQUIRED or keyword in entry.kwargs):
                yield keyword, name, entry.defaults.get(name, default)

    def accepted_keywords(self) -> Collection[str] | None:
        """The keywords that its constructor takes; `None` if it takes any."""
        if self._entry.options_on_groups:
            return None
        parameters = get_signature(self._constructor).parameters
        return None if any(p.kind is p.VAR_KEYWORD for p in parameters.values()) else parameters

    def owns(self, module: str) -> bool:
        """Whether a module is its own code: of its package, or of an optimizer that it extends."""
        if module.partition(".")[0] == "torch":
            return module in self._homes - {"torch.optim.optimizer"}
        return module.partition(".")[0] in {home.partition(".")[0] for home in self._homes}

    @cached_property
    def _homes(self) -> set[str]:
        methods = (item for cls in self._entry.optim_cls.__mro__ for item in vars(cls).values())
        return {f.__module__ for f in filter(inspect.isfunction, (*methods, self._constructor))}

    def _renamed(self, options: Options) -> dict[str, Any]:
        return self._entry.aliased(options)

    def group(self, members: list[Tensor], options: Options) -> dict[str, Any]:
        own = tensors.arguments(self._renamed(options), "cpu")
        return {"params": members, **self._entry.group_keys, **own}

    def group_source(self, members: str, options: Options) -> str:
        own = literals.keywords({**self._entry.group_keys, **self._renamed(options)})
        return f"dict({', '.join([f'params={members}', *own])})"

    def added_group_options(self, options: Options) -> Options:
        """What a group must be told if it is added later, and so passes no constructor."""
        return {**self._entry.defaults, **options} if self._entry.options_on_groups else {}

    def _divided(self, options: Options) -> tuple[Options, Options]:
        """The keys of every group, and the options that are left for the constructor."""
        if self._entry.options_on_groups:
            return {**self.group_keys, **self._renamed(options)}, {}
        return self.group_keys, options

    def build(self, params: Iterable[Any], options: Options, device: str) -> Any:
        """Build it on a list of tensors, or of groups."""
        entry = self._entry
        if entry.process_group:
            ranks.be_the_only_rank()
        keys, options = self._divided(options)
        if keys:
            params = with_group_keys(params, keys)
        if adapter := ADAPTERS.get(entry.takes):
            params = list(params)
            if not all(torch.is_tensor(p) and p.is_leaf for p in params):
                raise InapplicableCase(f"with takes={entry.takes!r}, it gets only leaf tensors")
            params = adapter(params)
        if entry.wraps:
            params = torch.optim.SGD(params, lr=WRAPPED_LR)  # type: ignore[assignment]
        optimizer = self._constructor(params, **tensors.arguments(self.arguments(options), device))
        if entry.train_mode:
            optimizer.train()
        return optimizer

    def build_source(
        self, params: str, options: Options, device: str, names: Names, changes: str | None = None
    ) -> Iterator[str]:
        """The lines that set `optimizer`. `changes` names a dict of further options."""
        entry, (keys, options) = self._entry, self._divided(options)
        arguments = self.arguments(options)
        if entry.process_group:
            yield f"{names.quoted(ranks.join_alone)}()"
        if keys:
            more = f" | {changes}" if changes and entry.options_on_groups else ""
            params = f"{names.quoted(with_group_keys)}({params}, {keys!r}{more})"
            changes = None if more else changes
        if adapter := ADAPTERS.get(entry.takes):
            params = f"{names.quoted(adapter)}({params})"
        if entry.wraps:
            params = f"torch.optim.SGD({params}, lr={WRAPPED_LR})"
        given = literals.keywords(arguments, tensors.device_of_options(arguments, device))
        if changes and entry.aliases:
            changes = f"{{{entry.aliases!r}.get(k, k): v for k, v in {changes}.items()}}"
        if changes:
            given = [f"**dict({', '.join(given)}) | {changes}"]
        yield f"optimizer = {names.of(self._constructor)}({', '.join([params, *given])})"
        if entry.train_mode:
            yield "optimizer.train()"

    def step(self, optimizer: Optimizer, closure: Closure) -> None:
        if self._entry.protocol:
            self._entry.protocol(optimizer, closure)
        elif self.evaluates_loss:
            closure()  # some that take a closure still start from the gradients at hand
            optimizer.step(closure)
        else:
            closure()
            optimizer.step()

    def step_source(self, optimizer: str, names: Names) -> Iterator[str]:
        """The lines of a step. Unless it `calls_closure`, the gradients must have been set."""
        if self._entry.protocol:
            yield f"{names.of(self._entry.protocol)}({optimizer}, closure)"
        elif self.evaluates_loss:
            yield from ("closure()", f"{optimizer}.step(closure)")
        else:
            yield f"{optimizer}.step()"

    def snapshot(self, optimizer: Optimizer, param: Tensor, with_state: bool) -> dict[str, Any]:
        """Copies of a parameter's numeric state, and of its value under the key `PARAM`."""
        state = optimizer.state.get(param, {}) if with_state else {}
        state = {**state, **{key: f(state[key], state) for key, f in self.decoders(state).items()}}
        return {
            key: values
            for key, item in {**state, PARAM: param}.items()
            if isinstance(key, str)
            and key not in self._entry.scratch_state
            and (values := tensors.array(item)) is not None
        }

    def decoders(self, state: Mapping[str, Any]) -> dict[str, Callable[..., Any]]:
        """For each key of a parameter's state that now holds codes, the function to decode them."""
        decode = self._entry.quantised.decode if self._entry.quantised else {}
        return {
            key: function
            for key, function in decode.items()
            if key in state and not (state[key].is_floating_point() or state[key].is_complex())
        }

    def transfer(self, old: Optimizer, new: Optimizer, through_file: bool) -> None:
        """Save one optimizer's state, and load it into another."""
        if through_file:
            self.load(new, self.save(old))
        else:
            new.load_state_dict(old.state_dict())

    def transfer_source(self, old: str, new: str, through_file: bool) -> Iterator[str]:
        if through_file:
            yield from (self.save_source(old), self.load_source(new))
        else:
            yield f"{new}.load_state_dict({old}.state_dict())"

    def save(self, optimizer: Optimizer) -> bytes:
        torch.save(optimizer.state_dict(), file := io.BytesIO())
        return file.getvalue()

    def save_source(self, optimizer: str) -> str:
        return f"torch.save({optimizer}.state_dict(), file := io.BytesIO())"

    def load(self, optimizer: Optimizer, file: bytes) -> None:
        optimizer.load_state_dict(torch.load(io.BytesIO(file), weights_only=False))

    def load_source(self, optimizer: str) -> str:
        checkpoint = "torch.load(io.BytesIO(file.getvalue()), weights_only=False)"
        return f"{optimizer}.load_state_dict({checkpoint})"


#: An entry's subject, which is built once in a run.
subject_of: Callable[[OptimizerInfo], Subject] = per_run(64)(Subject)
