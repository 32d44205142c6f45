"""The options that a class's constructor names."""

import inspect
from collections.abc import Callable
from typing import Any

from reference_impls.signatures import get_signature

REQUIRED = inspect.Parameter.empty
#: Keywords that choose how, and not what, an optimizer computes.
FOREACH_KEYWORDS = ("foreach", "multi_tensor", "use_foreach")
TRITON_KEYWORDS = ("triton", "use_triton")
IMPL_KEYWORDS = (*FOREACH_KEYWORDS, *TRITON_KEYWORDS, "fused", "capturable", "differentiable")


def constructor(cls: type) -> Callable[..., None] | None:
    """The constructor that names the options. One that names none passes them on."""
    own = (c for c in cls.__mro__ if c.__module__ not in ("builtins", "torch.optim.optimizer"))
    constructors = (vars(c)["__init__"] for c in own if "__init__" in vars(c))
    return next(filter(_named, constructors), None)


def _named(function: Callable[..., None]) -> list[inspect.Parameter]:
    after_params = list(get_signature(function).parameters.values())[2:]
    return [p for p in after_params if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]


def keywords(cls: type) -> dict[str, Any]:
    """The named options and their defaults."""
    if not (function := constructor(cls)):
        return {}
    # Older code has a marker object, `required`, for a missing default.
    return {
        p.name: REQUIRED if "required" in repr(type(p.default)).lower() else p.default
        for p in _named(function)
    }


def annotation(cls: type, option: str) -> str:
    """An option's type as text, or nothing. Evaluating one that is a string could fail."""
    function = constructor(cls)
    parameter = function and get_signature(function).parameters.get(option)
    return str(parameter.annotation) if parameter and parameter.annotation is not REQUIRED else ""


def parameters_of(item: Any) -> dict[str, inspect.Parameter]:
    """Of a scheduler or an average. With its bases', for a class that passes `**kwargs` on."""
    try:
        own = dict(get_signature(item).parameters)
    except ValueError:  # it is built in
        return {}
    passes_on = any(parameter.kind is parameter.VAR_KEYWORD for parameter in own.values())
    if passes_on and inspect.isclass(item):
        own |= {k: p for k, p in parameters_of(item.__mro__[1]).items() if k not in own}
    return {k: p for k, p in own.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
