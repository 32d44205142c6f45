"""Statement coverage of the code with which an optimizer steps, saves and loads."""

import ast
import contextlib
import sys
from collections.abc import Collection, Iterator
from contextvars import ContextVar
from pathlib import Path
from types import CodeType
from typing import Any

from optim_db import OptimizerInfo

from .functions import TRAINING, Function, functions_of
from .monitoring import Line, iter_code_objects, record_lines

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")


class Reach:
    """The lines of one optimizer. Helpers that other files share among classes are not counted."""

    def __init__(self, entry: OptimizerInfo) -> None:
        functions = functions_of(entry, TRAINING)
        module = sys.modules.get(entry.optim_cls.__module__)
        files = {f.path for f in functions if _is_its_step(f, entry)}
        files.add(getattr(module, "__file__", ""))
        self._functions = [f for f in functions if f.path in files]
        #: For each line that has code, the statement that it is part of.
        self._statements = {line: start for f in self._functions for line, start in _starts(f)}
        self.lines = set(self._statements.values())
        self.ran: set[Line] = set()

    def statements_at(self, path: str, numbers: Collection[int]) -> list[str]:
        """The statements that these lines of a file are part of."""
        return _named({start for n in numbers if (start := self._statements.get((path, n)))})

    def to_json(self) -> dict[str, Any]:
        missed = _named(self.lines.difference(map(self._statements.get, self.ran)))
        count = len(self.lines)
        return {"lines": count, "reached": count - len(missed), "missed": missed}

    @contextlib.contextmanager
    def measured(self) -> Iterator[None]:
        token = _measured.set(self)
        try:
            with record_lines((f.live.__code__ for f in self._functions), self.ran):
                yield
        finally:
            _measured.reset(token)


_measured: ContextVar[Reach | None] = ContextVar("reach", default=None)


def is_measured() -> bool:
    return _measured.get() is not None


def also_ran(lines: Collection[Line]) -> None:
    """Count the lines that another process ran."""
    if reach := _measured.get():
        reach.ran.update(lines)


def _is_a_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _names(code: CodeType) -> tuple[set[str], ...]:
    return {*code.co_names}, {*code.co_varnames}, {*code.co_freevars}


def _named(lines: set[Line]) -> list[str]:
    return [f"{Path(path).name}:{number}" for path, number in sorted(lines)]


def _is_its_step(function: Function, entry: OptimizerInfo) -> bool:
    steps = [f"{cls.__name__}.step".split(".") for cls in entry.optim_cls.__mro__]
    abstract = isinstance(function.node.body[-1], ast.Raise | ast.Pass)
    return function.live.__qualname__.split(".")[-2:] in steps and not abstract


def _starts(function: Function) -> Iterator[tuple[Line, Line]]:
    """Each line that has code, and the innermost statement that it is part of."""
    nodes: list[Any] = [*function.node.body]
    for node in nodes:  # which grows, so that outer ones come first
        nodes += (part for name in _BLOCKS for part in getattr(node, name, ()))
    starts = {
        number: node.lineno
        for node in nodes
        if isinstance(node, ast.stmt | ast.ExceptHandler) and not _is_a_docstring(node)  # type: ignore[arg-type]
        for number in range(node.lineno, (node.end_lineno or node.lineno) + 1)
    }
    numbers = {n for code in iter_code_objects(function.live.__code__) for *_, n in code.co_lines()}
    return (((function.path, n), (function.path, starts[n])) for n in starts.keys() & numbers)
