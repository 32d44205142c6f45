"""An algorithm: a paper's rule, the choices that are accepted in it, and what confirms it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

OFF_ON = (False, True)
ON_OFF = (True, False)
#: Keywords of a rule that are no options.
CONTEXT = ("t", "present", "machine_eps", "total_norm", "initial_lr")
#: So many independent implementations must agree with a rule before it may fail a class.
CONFIRMATIONS = 2


@dataclass(frozen=True, eq=False)
class Algorithm:
    name: str
    #: A reference. It may leave decay, `maximize` and the other modifiers out.
    rule: Callable[..., Any]
    #: Such as "Zhuang et al., arXiv:2010.07468".
    paper: str
    _: KW_ONLY
    #: Independent implementations that compute it, as "module:Class", "optax.name" or
    #: "authors: owner/repository".
    confirmed: Sequence[str] = ()
    #: Other names under which a class claims it.
    names: Sequence[str] = ()
    #: By option, the values that are accepted, the paper's first. A value is accepted if the paper
    #: offers it, the authors' code has it, or two libraries do that did not copy each other.
    variants: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: By option, values that are not accepted, but for which the rule has a name.
    departures: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: The accepted forms of `modifiers.decaying`. Empty: the rule takes `weight_decay` itself.
    decays: Sequence[str] = ("l2", "decoupled")
    #: Values for options of the rule that have no default, or of a modifier that is part of it.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    #: By option, expressions that give it from a class's keywords: "not no_prox", "betas[0]".
    #: They are tried before the option's own name.
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: By a class's keyword, a value with which a short run shows its effect, such as a period of 3.
    showing: Mapping[str, Any] = field(default_factory=dict)
    #: By a class's keyword that is neither a flag nor a number by default, other values to try.
    switches: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: What one element's update depends on: its own "element", its "tensor", or "all".
    coupling: str = "element"
    #: Its paper is about matrices. What the rule does with a vector is only what is usual.
    for_matrices: bool = False
    #: Sound implementations differ on the checks' inputs, so only the trials judge it.
    trials_only: bool = False
    #: Fields that an entry for it needs. A class is compared with it if it reads the `group_keys`.
    needs: Mapping[str, Any] = field(default_factory=dict)

    @property
    def can_fail(self) -> bool:
        return len(self.confirmed) >= CONFIRMATIONS

    @cached_property
    def own_options(self) -> dict[str, Any]:
        """The rule's options, with their defaults."""
        return {
            name: self.defaults.get(name, p.default) for name, p in options_of(self.rule).items()
        }


def options_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    from reference_impls.signatures import get_signature  # the command line starts without NumPy

    parameters = get_signature(function).parameters.items()
    return {name: p for name, p in parameters if p.kind is p.KEYWORD_ONLY and name not in CONTEXT}
