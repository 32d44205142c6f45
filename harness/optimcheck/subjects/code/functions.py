"""The Python functions that an optimizer may run when it steps, saves and loads."""

import ast
import inspect
import linecache
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from optim_db import OptimizerInfo

from ...core.caches import per_run
from ..subject import subject_of
from .monitoring import iter_code_objects

TRAINING = ("step", "state_dict", "load_state_dict", "__getstate__", "__setstate__")
BUILDING = ("__init__", "add_param_group")


class Function(NamedTuple):
    live: Any
    node: ast.FunctionDef

    @property
    def path(self) -> str:
        return str(self.live.__code__.co_filename)

    @property
    def globals(self) -> dict[str, Any]:
        return self.live.__globals__  # type: ignore[no-any-return]


@per_run(8)
def functions_of(entry: OptimizerInfo, methods: Sequence[str]) -> list[Function]:
    """These methods, and what they name of the optimizer's own code, however indirectly.

    What has no source is left out.
    """
    owns = subject_of(entry).owns
    found: dict[FunctionType, None] = {}
    # A helper that the constructor makes is later reached through an attribute.
    builders = [f for name in BUILDING for f in _definitions(entry.optim_cls, name)]
    holders: dict[Any, None] = {entry.optim_cls: None}
    names, size = dict.fromkeys(methods), None
    while size != (size := (len(found), len(holders))):
        for function in [*found, *builders]:
            for item in map(function.__globals__.get, _names(function.__code__)):
                if owns(_home_of_holder(item)):
                    holders[item] = None
                elif function in found and (named := _function(item)) and owns(named.__module__):
                    found[named] = None
        names |= dict.fromkeys(name for f in found for name in _names(f.__code__))
        for holder in holders:
            is_helper = inspect.isclass(holder) and holder not in entry.optim_cls.__mro__
            wanted = [*names, "__init__", "__call__"] if is_helper else names
            defined = (f for name in wanted for f in _definitions(holder, name))
            found |= dict.fromkeys(f for f in defined if owns(f.__module__))
    return [Function(live, node) for live in found if (node := _node(live.__code__))]


def _home_of_holder(item: Any) -> str:
    """The module of a class, the name of a module, and nothing for anything else."""
    if inspect.ismodule(item):
        return item.__name__
    return item.__module__ if inspect.isclass(item) else ""


def _names(code: CodeType) -> list[str]:
    return [name for inner in iter_code_objects(code) for name in inner.co_names]


def _definitions(holder: Any, name: str) -> Iterator[FunctionType]:
    """The function of that name, and those of base classes that it goes on to call."""
    for owner in getattr(holder, "__mro__", [holder]):
        if function := _function(vars(owner).get(name)):
            yield function
            named, bases = _names(function.__code__), getattr(owner, "__mro__", ())[1:]
            if name not in named or {*named}.isdisjoint(["super", *(b.__name__ for b in bases)]):
                return


def _function(item: Any) -> FunctionType | None:
    item = item.fget if isinstance(item, property) else item
    if isinstance(item, FunctionType | staticmethod | classmethod):
        item = inspect.unwrap(item)  # type: ignore[arg-type]
    return item if isinstance(item, FunctionType) and item.__module__ else None


def _node(code: CodeType) -> ast.FunctionDef | None:
    return _nodes_by_first_line(code.co_filename).get(code.co_firstlineno)


@per_run(4)
def _nodes_by_first_line(path: str) -> dict[int, ast.FunctionDef]:
    return {
        min([node.lineno, *(part.lineno for part in node.decorator_list)]): node
        for node in ast.walk(ast.parse("".join(linecache.getlines(path))))
        if isinstance(node, ast.FunctionDef)
    }
