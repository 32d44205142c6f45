"""A routine: what a scheduler or an average is put through. A script is the same few functions."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any

import torch

from optim_db import Entry
from optim_db.options import Options, spelt
from reference_impls.signatures import get_signature

from .attribution import FIXTURES_FILE
from .scripts.quoting import Names

#: What was seen at the start and after each step, by name: numbers or tensors.
type Readings = list[dict[str, Any]]
#: In fixtures, the class or function of the entry.
UNDER_TEST = "under_test"

_parameters = cache(lambda function: get_signature(function).parameters)
_compiled = lru_cache(256)(lambda source: compile(source, FIXTURES_FILE, "exec"))


def _live(arguments: Options) -> Any:
    """With each `Source` in them evaluated, as a script would."""
    text = repr(arguments)
    return eval(text, {"math": math}) if "lambda" in text else arguments


@dataclass(frozen=True, eq=False)
class Routine:
    entry: Entry
    options: Options
    #: Source text that defines functions, such as one that builds the scheduler with `options`.
    fixtures: str
    #: Plain torch, which is given the fixtures that it names. It asserts, or returns readings.
    function: Callable[..., Any]
    arguments: Options = field(default_factory=dict)
    #: What reports, known defects and baselines know it by, beside its options.
    tags: Options = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Routine) and self._identity == other._identity

    @property
    def _identity(self) -> Hashable:
        return self.entry, self.fixtures, self.function, repr(self.arguments)

    def calling(self, function: Callable[..., Any], /, **arguments: Any) -> "Routine":
        return replace(self, function=function, arguments=arguments)

    def tagged(self, tags: Options) -> "Routine":
        return replace(self, tags={**self.tags, **tags})

    def play(self) -> Any:
        made = {"torch": torch, "math": math, UNDER_TEST: self.entry.optim_cls}
        exec(_compiled(self.fixtures), made)
        return self.function(**{name: made[name] for name in self._asked}, **_live(self.arguments))

    def fixtures_source(self, names: Names) -> list[str]:
        return self.fixtures.replace(UNDER_TEST, names.of(self.entry.optim_cls), 1).splitlines()

    def call_source(self, names: Names) -> str:
        given = filter(None, [*self._asked, spelt(self.arguments)])
        return f"{names.quoted(self.function)}({', '.join(given)})"

    @property
    def _asked(self) -> list[str]:
        return [name for name in _parameters(self.function) if f"def {name}(" in self.fixtures]
