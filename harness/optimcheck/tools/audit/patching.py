"""The functions that make up an optimizer: as syntax to mutate, and as live objects to patch."""

import __future__

import ast
import gc
import inspect
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from torch.optim import Optimizer

from optim_db import BadInput, Entry


@dataclass(frozen=True, eq=False)
class Patchable:
    live: FunctionType
    node: ast.FunctionDef
    #: The name of its class, if it is a method.
    owner: str | None

    @property
    def path(self) -> str:
        return self.live.__code__.co_filename

    @property
    def name(self) -> str:
        return f"{self.owner}.{self.node.name}" if self.owner else self.node.name

    @property
    def lines(self) -> range:
        return range(self.node.lineno, (self.node.end_lineno or self.node.lineno) + 1)

    def reload(self, defaults: bool) -> None:
        """Compile `node` into the live function, so that decorators and imports lead to it."""
        node = ast.fix_missing_locations(self.node)
        code = _compile_function(self.live, node)
        # A mutant that drops the only `super()` must still take the function's closure.
        self.live.__code__ = (
            code if code.co_freevars else code.replace(co_freevars=self.live.__code__.co_freevars)
        )

        if defaults:
            arguments = node.args
            self.live.__defaults__ = tuple(map(self._value, arguments.defaults))
            pairs = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
            self.live.__kwdefaults__ = {arg.arg: self._value(d) for arg, d in pairs if d}

    def _value(self, expression: ast.expr) -> object:
        tree = ast.fix_missing_locations(ast.Expression(expression))
        return eval(compile(tree, self.path, "eval"), self.live.__globals__)


def _compile_function(live: FunctionType, node: ast.FunctionDef) -> CodeType:
    """Code for a function from other syntax. It has the same class and closure around it."""
    old, (*_, owner, _) = live.__code__, ["<locals>", *live.__qualname__.split(".")]
    names = [node.name] if owner == "<locals>" else [owner, node.name]
    free = [name for name in old.co_freevars if name != "__class__"]
    scope = "pass" if names[0] in free else f"global {names[0]}"
    module: Any = ast.parse(f"def around({', '.join(free)}):\n {scope}\n class {names[0]}: pass")
    (module.body[0].body[1] if names[1:] else module.body[0]).body[-1] = node
    lazy = old.co_flags & __future__.annotations.compiler_flag
    code: CodeType = compile(module, old.co_filename, "exec", lazy, True)
    for name in ("around", *names):
        code = next(c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == name)
    return code


def home_of(entry: Entry) -> str:
    """A class may say that it is from another module than the one that defines it."""
    cls = entry.optim_cls
    return str(getattr(inspect.unwrap(vars(cls).get("__init__", cls)), "__module__", ""))


def functions_of(entry: Entry, *more: Entry) -> list[Patchable]:
    """The methods of entries with one home, and the functions of their package that they name."""
    classes, home = [each.optim_cls for each in (entry, *more)], home_of(entry)
    package = classes[0].__module__.partition(".")[0]
    # Each of torch's optimizers answers for its own file, and none for the base class.
    modules = [
        name
        for name in sys.modules
        if (name == home if package == "torch" else name.partition(".")[0] == package)
    ]
    bases = {(home, cls.__name__) for cls in classes}
    bases |= {(b.__module__, b.__name__) for cls in classes for b in getattr(cls, "__mro__", ())}
    live = {
        (f.__code__.co_filename, f.__code__.co_firstlineno): f
        for f in gc.get_objects()
        if type(f) is FunctionType and f.__globals__.get("__name__") in modules
    }
    found = [function for module in modules for function in _defined_in(module, live)]
    chosen = [f for f in found if (f.live.__globals__["__name__"], f.owner or f.node.name) in bases]
    if not chosen:
        raise BadInput(f"{entry.name}: no Python source of its class was found")

    if package == "torch" and entry.kind == "optimizer":
        chosen += [f for f in found if not f.owner]
    elif more or (package == "torch" and entry.kind == "average"):
        # Helpers and private classes, which no method need name.
        chosen += [f for f in found if f not in chosen and (f.owner or "_").startswith("_")]
    for function in chosen:  # which grows
        chosen += [f for f in _named_by(function, found) if f not in chosen]
    return chosen


def unused(
    functions: Sequence[Patchable], cls: type, lines_run: Collection[tuple[str, int]]
) -> set[Patchable]:
    """The helpers that a class inherits from its library, and has no use for.

    It uses its own methods, those that every optimizer has, whatever ran, and all that these
    name. So a helper counts even if no case reaches the branch that calls it.
    """
    if cls.__module__.startswith("torch."):  # all of these are from its own file
        return set()
    used = [
        f
        for f in functions
        if f.owner == cls.__name__
        or (f.owner and hasattr(Optimizer, f.node.name))
        or any((f.path, line) in lines_run for line in f.lines)
    ]
    for function in used:  # which grows
        attributes = {n.attr for n in ast.walk(function.node) if isinstance(n, ast.Attribute)}
        methods = [f for f in functions if f.owner and f.node.name in attributes]
        used += [f for f in (*methods, *_named_by(function, functions)) if f not in used]
    return set(functions) - set(used)


def _named_by(function: Patchable, candidates: Sequence[Patchable]) -> list[Patchable]:
    """The candidates that it names as globals."""
    named = {node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)}
    targets = [
        inspect.unwrap(f) for name in named if callable(f := function.live.__globals__.get(name))
    ]
    return [f for f in candidates if any(f.live is target for target in targets)]


def _defined_in(module: str, live: dict[tuple[str, int], FunctionType]) -> Iterator[Patchable]:
    path = getattr(sys.modules[module], "__file__", None) or ""
    if not path.endswith(".py"):
        return
    for statement in ast.parse(Path(path).read_bytes()).body:
        owner = statement.name if isinstance(statement, ast.ClassDef) else None
        for node in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
            if isinstance(node, ast.FunctionDef):
                first_line = min([node.lineno, *(part.lineno for part in node.decorator_list)])
                if function := live.get((path, first_line)):
                    yield Patchable(function, node, owner)
