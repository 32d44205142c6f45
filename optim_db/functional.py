"""The signature of an optimizer's functional API."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from .names import BadInput
from .releases import version

#: The release that adds `torch.optim.functional`.
TORCH_FUNCTIONAL_SINCE = "2.15"


@dataclass(frozen=True)
class Functional:
    """A function `f(params, grads, *state_lists, **options)` that makes one step in place."""

    #: The function, as "module:function".
    target: str
    #: The state key of each positional list after `grads`, in order.
    state_keys: Sequence[str]
    _: KW_ONLY
    #: By option name, the keywords that take it: one for each element of a tuple, or none if the
    #: function does not take the option. Any other option is passed under its own name.
    keywords: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: Additional keyword arguments of every call.
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    #: State keys that the caller increments before each call.
    caller_increments: Sequence[str] = ()
    #: The first torch release that has the function.
    since: str | None = None

    def __post_init__(self) -> None:
        if ":" not in self.target:
            raise BadInput(f'Functional target {self.target!r} must be "module:function"')
        if self.since is not None:
            version(self.since)


def describe_torch_functional(name: str, *state_keys: str, **fields: Any) -> Functional:
    """Return the signature of `torch.optim.functional.<name>`."""
    target = f"torch.optim.functional:{name}"
    return Functional(target, state_keys, since=TORCH_FUNCTIONAL_SINCE, **fields)


BETA_KEYWORDS = {"betas": ["beta1", "beta2"]}
