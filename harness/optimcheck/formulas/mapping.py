"""Which of a class's keywords give an algorithm's options, and the formulas that may fit it."""

import inspect
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from optim_db import OptimizerInfo
from optim_db.algorithms import Algorithm
from optim_db.algorithms.formula import Formula, evaluated, names_in, options_for
from optim_db.options import Options

from ..inference.guesses import decoupling_flag, is_number
from ..subjects.code import landmarks
from ..subjects.subject import WRAPPED_LR

#: Beside each algorithm's own.
SPELLINGS = {
    "betas": ("beta1, beta2", "beta_1, beta_2", "beta1, beta2, beta3"),
    "eps": ("epsilon",),
    "amsgrad": ("ams_bound", "amsbound"),
    "caution": ("cautious", "use_cautious"),
    "centralize": ("use_gc", "centralize_gradients", "gradient_centralization"),
    "only_convolutions": ("gc_conv_only",),
    "max_grad_norm": ("clip_grad_norm",),
}
#: By the option that brings a modifier in, its accepted variants.
_OF_MODIFIERS: dict[str, dict[str, tuple[Any, ...]]] = {
    "caution": {"caution_scale": ("mean", "count", None)},
    "max_grad_norm": {"clip_norm_of": ("all", "tensor")},
}
#: Modifiers that a class may apply with no option, if its name or docstring has these words.
ANNOUNCED = {"caution": "cautious", "centralize": "centrali[sz]"}


def suited(entry: OptimizerInfo, algorithm: Algorithm) -> OptimizerInfo | None:
    """The entry with what the algorithm needs; `None` if the class cannot be given that."""
    keys = algorithm.needs.get("group_keys", {})
    if keys and next(iter(keys)) not in landmarks.group_keys(entry):
        return None
    if entry.quantised and "shapes" in algorithm.needs:  # its state may be quantised at those sizes
        return None
    if not algorithm.needs:
        return entry
    steps = max(entry.steps, algorithm.needs.get("steps", 0))
    more = {"steps": steps, "group_keys": {**entry.group_keys, **keys}}
    return replace(entry, **{**algorithm.needs, **more})


def formulas_for(entry: OptimizerInfo, algorithm: Algorithm) -> list[Formula]:
    """One for each accepted variant, the paper's first. None if an option has no source."""
    options: dict[str, str] = {}
    fixed = {"lr": WRAPPED_LR} if entry.wraps and "lr" in options_for(algorithm) else {}
    given = {**entry.group_keys, **entry.kwargs, **entry.defaults}
    for name, default in options_for(algorithm).items():
        source = next(_sources(name, default, given, algorithm), None)
        if source and set() < set(names_in(source)) <= entry.defaults.keys():
            options[name] = source
        elif source:
            fixed[name] = evaluated(source, given)
        elif default is inspect.Parameter.empty and name not in fixed:
            return []
    choices = dict(algorithm.variants)
    for name, words in ANNOUNCED.items():
        if name in options_for(algorithm) and re.search(
            words, f"{entry.optim_cls.__name__} {entry.optim_cls.__doc__}", re.I
        ):
            choices[name] = (False, True)
    for name in _OF_MODIFIERS.keys() & {*options, *choices, *algorithm.defaults}:
        known = options_for(algorithm)
        choices = {k: v for k, v in _OF_MODIFIERS[name].items() if k in known} | choices
    if algorithm.decays and "weight_decay" in options:
        choices["decay"] = algorithm.decays
    choices = {k: values for k, values in choices.items() if k not in (*options, *fixed)}
    return [
        Formula(algorithm.name, options, fixed | dict(zip(choices, values, strict=True)))
        for values in itertools.product(*choices.values())
    ]


def keywords_of(formula: Formula) -> set[str]:
    """The class's keywords that it reads."""
    return {name for source in formula.options.values() for name in names_in(source)}


def _sources(name: str, default: Any, given: Options, algorithm: Algorithm) -> Iterator[str]:
    flag = decoupling_flag(given) if name == "decoupled_weight_decay" else None
    spellings = (*algorithm.spellings.get(name, ()), name, *SPELLINGS.get(name, ()), flag)
    for source in filter(None, spellings):
        if set(names_in(source)) <= given.keys():
            try:
                value = evaluated(source, given)
            except (TypeError, IndexError):  # such as "betas[2]", of two
                continue
            if _is_alike(name, value, default, algorithm):
                yield source


def _is_alike(name: str, value: Any, default: Any, algorithm: Algorithm) -> bool:
    """Whether a class's value is of the kind that the rule takes under that name."""
    if isinstance(default, tuple):
        same = isinstance(value, tuple) and len(value) == len(default)
        return same and all(is_number(x) or x is y for x, y in zip(value, default, strict=True))
    choices = (default, *algorithm.variants.get(name, ()))
    if any(isinstance(choice, str) for choice in choices):
        return value in choices and not isinstance(value, bool)
    if type(default) is bool or name == "decoupled_weight_decay":
        return type(value) is bool
    return is_number(value) or (value is None and None in choices)
