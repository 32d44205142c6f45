"""A formula: an algorithm of the catalogue, as the reference for one class."""

import ast
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import CodeType
from typing import Any

from reference_impls import modifiers

from ..names import BadInput, require_known
from . import Algorithm, algorithm_named
from .algorithm import options_of
from .edits import ARROW, Edit, Program

#: The outermost first, each under the option that brings it in.
MODIFIERS: dict[str, Callable[..., Any]] = {
    "lookahead_steps": modifiers.looking_ahead,
    "maximize": modifiers.maximizing,
    "max_grad_norm": modifiers.clipping,
    "weight_decay": modifiers.decaying,
    "centralize": modifiers.centralizing,
    "caution": modifiers.cautious,
}


@cache
def options_for(algorithm: Algorithm) -> dict[str, Any]:
    """The options of its rule and of each modifier that it can take, with their defaults."""
    more = (options_of(modifier) for modifier in _modifiers_for(algorithm).values())
    theirs = {name: p.default for options in more for name, p in options.items()}
    return {**theirs, **algorithm.own_options, **algorithm.defaults}


def _modifiers_for(algorithm: Algorithm) -> dict[str, Callable[..., Any]]:
    """A rule may take a modifier's option itself, where only it knows the right place for that."""
    own = algorithm.own_options.keys() - {"maximize", "weight_decay"}
    if not algorithm.decays:  # its decay is inside it, where a mask from outside would hit that too
        own |= {"weight_decay", "caution"}
    return {option: modifier for option, modifier in MODIFIERS.items() if option not in own}


@dataclass(frozen=True, eq=False)
class Formula:
    algorithm: str
    #: By option of the rule or of a modifier, the expression that gives it from the class's.
    options: Mapping[str, str]
    #: Values for other options, such as those that choose a variant.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    #: Departures from the paper, each "old -> new" in its rule's source, or "option = value".
    edits: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_known("option", [*self.options, *self.settings], options_for(self.of))

    @property
    def of(self) -> Algorithm:
        return algorithm_named(self.algorithm)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The options that do not come from the class."""
        chosen = dict(_setting(edit) for edit in self.edits if ARROW not in edit)
        return {**self.of.defaults, **self.fixed, **chosen}

    @cached_property
    def chain(self) -> list[Callable[..., Any]]:
        """Its modifiers, and last its rule."""
        given = {*self.options, *self.settings}
        return [*(f for k, f in _modifiers_for(self.of).items() if k in given), self.of.rule]

    @cached_property
    def program(self) -> Program:
        return _program(tuple(self.chain), tuple(edit for edit in self.edits if ARROW in edit))

    def step_function(
        self, edit: Edit | None = None, from_source: bool = False
    ) -> Callable[..., Any]:
        """Its chain as one function, perhaps with one more edit. That takes `arguments`.

        With `from_source`, it runs the code objects of `program` even if there is no edit.
        """
        chain = self.chain
        if edit or from_source or any(ARROW in text for text in self.edits):
            functions = self.program.functions(edit)
            chain = [functions[function.__name__] for function in chain]
        return functools.reduce(lambda rule, outer: functools.partial(outer, rule), chain[::-1])

    def arguments(self, options: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords of `step_function`, from the class's options."""
        own = {name: evaluated(source, options) for name, source in self.options.items()}
        arguments = {**self.settings, **own, **context}
        if arguments.get("initial_lr") is None:  # the class calls its lr otherwise, or has none
            arguments["initial_lr"] = arguments.get("lr")
        # A fixed lr is that of a wrapped optimizer: an initial value, which a scheduler may change.
        is_wrapped_lr = "lr" in self.fixed and self.settings["lr"] == self.fixed["lr"]  # no edit
        if is_wrapped_lr and "lr" not in own and "lr" in options:
            arguments["lr"] = options["lr"]
        return {name: value for name, value in arguments.items() if name in self._keywords}

    @cached_property
    def _keywords(self) -> set[str]:
        return {name for function in self.chain for name in _keywords_of(function)}

    @cached_property
    def _step(self) -> Callable[..., Any]:
        return self.step_function()

    def __call__(
        self,
        param: Any,
        grad: Any,
        state: Any,
        *,
        t: int,
        total_norm: Any = None,
        initial_lr: Any = None,
        machine_eps: float = 2.0**-52,
        **options: Any,
    ) -> Any:
        context = {"t": t, "total_norm": total_norm, "machine_eps": machine_eps}
        context["initial_lr"] = initial_lr
        return self._step(param, grad, state, **self.arguments(options, context))

    @property
    def choices(self) -> list[str]:
        """The variants in which it is not the paper's."""
        usual = {name: values[0] for name, values in self.of.variants.items()}
        usual |= {"decay": next(iter(self.of.decays), None)}
        return [f"{k}={v!r}" for k, v in self.fixed.items() if k in usual and v != usual[k]]

    def __str__(self) -> str:
        return self.of.name + (f" with {', '.join(self.choices)}" if self.choices else "")


@functools.lru_cache(256)
def _program(chain: tuple[Callable[..., Any], ...], edits: tuple[str, ...]) -> Program:
    """All variants of an algorithm share it."""
    if not edits:
        return Program.of(chain)
    return _program(chain, edits[:-1]).edited(Edit.parse(edits[-1], chain[-1].__name__))


def evaluated(source: str, options: Mapping[str, Any]) -> Any:
    return options[source] if source in options else eval(_compiled(source), {}, options)


def names_in(source: str) -> tuple[str, ...]:
    return _compiled(source).co_names


@cache
def _compiled(source: str) -> CodeType:
    return compile(source, "<option>", "eval")


@cache
def _keywords_of(function: Callable[..., Any]) -> tuple[str, ...]:
    code = function.__code__
    return code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), ast.literal_eval(value.strip())
    except (SyntaxError, ValueError):
        raise BadInput(f"{text!r} is neither 'old -> new' nor 'option = value'") from None
