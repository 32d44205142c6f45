"""The options that a class adds to an algorithm, and how to turn them off."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from optim_db import OptimizerInfo
from optim_db.algorithms.formula import Formula
from optim_db.options import Options

from ..inference import short_runs
from ..inference.guesses import is_number
from ..judging import twins
from ..scenarios import transforms
from ..subjects.runner import run
from .mapping import keywords_of
from .trials import Trial, trials_for

#: Numbers that add something to a rule, and add nothing at 0 or `None`.
_OPTIONAL = re.compile("warm|clip|max_.*norm|_norm$|noise|drop")


def with_defaults(entry: OptimizerInfo, options: Options) -> OptimizerInfo:
    if not options:
        return entry
    given = {} if entry.options_on_groups else entry.aliased(options)
    return replace(entry, defaults={**entry.defaults, **options}, kwargs={**entry.kwargs, **given})


def extras_of(entry: OptimizerInfo, formula: Formula) -> dict[str, Any]:
    """The options that act and that the formula lacks, each with its other value, or else `...`."""
    trials = [trial for trial in trials_for(entry, formula) if trial.ends_finite]

    def acts(name: str, value: Any) -> bool | None:
        """`None` if the class refuses that value. A switch may wake an option, or still it."""
        return acts_in(trials[0], name, value) or acts_in(trials[-1], name, value)

    def acts_in(trial: Trial, name: str, value: Any) -> bool | None:
        other = run(transforms.with_options(trial.scenario, **{name: value}))
        if other.crash or not twins.moved(other):
            return None
        ours, theirs = short_runs.final(trial.trace), short_runs.final(other)
        return not np.allclose(ours, theirs, rtol=1e-5, atol=0)

    extras: dict[str, Any] = {}
    for name in sorted(entry.defaults.keys() - keywords_of(formula) - {"weight_decay"}):
        default = entry.defaults[name]
        if type(default) is bool:
            extras |= {name: not default} if acts(name, not default) else {}
        elif default and any(acts(name, other) for other in _changed(default)):
            offs = (type(default)(0), None) if is_number(default) and _OPTIONAL.search(name) else ()
            extras[name] = next((off for off in offs if acts(name, off) is not None), ...)
        elif isinstance(default, str) and "dtype" not in name:
            extras[name] = ...
    return extras


def _changed(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple) and all(map(is_number, value)):
        yield tuple(item / 2 for item in value)
    elif is_number(value):
        yield from (value // 2, value + 1) if type(value) is int else (value / 2,)
