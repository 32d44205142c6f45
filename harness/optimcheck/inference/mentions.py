"""What a class's source and docstrings say of an option."""

import ast
import dis
import inspect
import re
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from torch.optim import Optimizer

from ..subjects.code.signature import constructor

_DISCLAIMER = re.compile(
    r"unused|not used|ignored|no effect|unsupported|not (yet )?(supported|implemented)|deprecated",
    re.I,
)


def dropped_by_constructor(cls: type, name: str) -> bool:
    """Whether the constructor takes the option, and never looks at it."""
    used = _names_in(inspect.unwrap(constructor(cls) or cls))
    return used.isdisjoint({name, "locals", "vars"})


@cache
def _names_in(function: Any) -> set[str]:
    operands = (instruction.argval for instruction in dis.get_instructions(function))
    flat = (item for o in operands for item in (o if isinstance(o, tuple) else [o]))
    return {item for item in flat if isinstance(item, str)}


def disclaimed(cls: type, name: str) -> bool:
    """Whether the option's own paragraph in a docstring says that it does nothing."""
    text = f"{cls.__doc__}\n{constructor(cls).__doc__}"
    paragraph = re.search(rf"^( *)(:param )?{name}\b.*(\n\1 +.*)*", text, re.M)
    return bool(paragraph and _DISCLAIMER.search(paragraph[0]))


def mentioned_after_construction(cls: type, name: str) -> bool:
    """Whether code that its steps may run, in the modules of it and its bases, names the option."""
    # A package may claim a class as its own, but its methods tell where they were written.
    methods = (item for c in cls.__mro__ for item in vars(c).values() if inspect.isfunction(item))
    owners = {None, *(c.__name__ for c in cls.__mro__)}
    try:
        return any(
            name in words and owner in owners
            for module in dict.fromkeys(method.__module__ for method in methods)
            for owner, words in _mentions(module)
        )
    except (OSError, TypeError, KeyError):  # no source, so anything may be there
        return True


@cache
def _mentions(module: str) -> list[tuple[str | None, set[str]]]:
    """For each statement of the module: the optimizer that it defines, if any, and its words."""
    namespace = vars(sys.modules[module])
    optimizers = {name for name, item in namespace.items() if _is_optimizer(item)}
    return [
        (
            name if (name := getattr(node, "name", None)) in optimizers else None,
            set(_words(node, namespace)),
        )
        for node in ast.parse(inspect.getsource(sys.modules[module])).body
    ]


def _is_optimizer(item: object) -> bool:
    return isinstance(item, type) and issubclass(item, Optimizer)


def _words(node: ast.AST, namespace: dict[str, Any]) -> Iterator[str]:
    """The words by which a stored option could be reached: keys, attributes and arguments."""
    match node:
        case ast.FunctionDef(name="__init__"):
            return
        case ast.Constant(value=str(word)) | ast.Attribute(attr=word) | ast.arg(arg=word):
            yield word
        case ast.Name(id=name) if isinstance(namespace.get(name), str):
            yield namespace[name]  # a constant, perhaps from another module
    for child in ast.iter_child_nodes(node):
        yield from _words(child, namespace)
