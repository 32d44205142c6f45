"""The slips that people make, as edits of any rule's source. None knows an algorithm."""

import ast
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optim_db.algorithms.edits import Edit, Program, Slot, Source

from ..subjects.code.monitoring import monitor_lines

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_OPPOSITES = {ast.Gt: ("<", ">="), ast.GtE: ("<", ">"), ast.Lt: (">", "<="), ast.LtE: (">", "<")}
_MISTAKEN = {"maximum": "minimum", "minimum": "maximum", "sum": "mean", "mean": "sum", "max": "min"}
_COUNTS = ("1", "2", "t + 1", "t - 1", "2 * t")
_CORRECTION = re.compile(r"1 - \w+ \*\* t")
_STATE_READ = re.compile(r"state(\.get\('[^_].*\)|\['[^_].*\])")


@dataclass
class Usage:
    """What one function did in a run."""

    lines: set[int] = field(default_factory=set)
    arrays: dict[str, None] = field(default_factory=dict)
    numbers: dict[str, None] = field(default_factory=dict)


def usage_in(program: Program, action: Callable[[], Any]) -> dict[str, Usage]:
    """By function. A line that never ran holds no slip, and an array is not taken for a number."""
    usage: dict[str, Usage] = {}

    def record_variables(*_: Any) -> None:
        frame = sys._getframe(1)
        own = usage.setdefault(frame.f_code.co_filename, Usage())
        own.lines.add(frame.f_lineno)
        for name, value in frame.f_locals.items():
            if isinstance(value, np.ndarray) and value.ndim:
                own.arrays[name] = None
            elif isinstance(value, float | int | np.ndarray) and not isinstance(value, bool):
                own.numbers[name] = None

    code_objects = (source.code for source in program.sources.values())
    with monitor_lines(code_objects, record_variables, record_variables):
        action()
    return usage


def slips(program: Program, usage: dict[str, Usage]) -> list[Edit]:
    """Each edit once. Those of a whole function come first, then the innermost expressions'."""
    found = (edit for name, own in usage.items() for edit in _in(program.sources[name], own))
    return list(dict.fromkeys(edit for edit in found if edit.old != edit.new))


def _in(source: Source, usage: Usage) -> Iterator[Edit]:
    if "t" in source.slots:
        yield from (Edit(source.name, "t", count) for count in _COUNTS)
    rewriter = _Rewriter(source, usage)
    for text in sorted(source.slots, key=len):
        slots = [slot for slot in source.slots[text] if slot.get().lineno in usage.lines]
        for slot in slots:
            for new in rewriter.of(slot):
                yield _alone(source, slot, new)
                if len(slots) > 1 and slot is slots[0]:
                    yield Edit(source.name, text, _tidied(new))


def _tidied(text: str) -> str:
    return ast.unparse(ast.parse(text))


def _alone(source: Source, slot: Slot, new: str) -> Edit:
    """The edit of one place, told by the smallest expression around it that occurs once."""
    around = outer = slot
    while len(source.slots[ast.unparse(around.get())]) > 1 and not isinstance(
        outer.parent, ast.stmt
    ):
        outer = source.parents[outer.parent]
        around = outer if outer in source.slots.get(ast.unparse(outer.get()), ()) else around
    old = ast.unparse(around.get())
    with source.swapped([slot], new):
        return Edit(source.name, old, ast.unparse(around.get()))


class _Rewriter:
    def __init__(self, source: Source, usage: Usage) -> None:
        self.source = source
        self.arrays = list(usage.arrays)
        self.numbers = [name for name in usage.numbers if name not in usage.arrays]
        self.reads = [text for text in source.slots if _STATE_READ.fullmatch(text)]
        corrections = [f"({text})" for text in source.slots if _CORRECTION.fullmatch(text)]
        self.corrections = [*corrections, *(f"np.sqrt{text}" for text in corrections)]

    def of(self, slot: Slot) -> Iterator[str]:
        """Other ways in which someone might have written one expression."""
        node, text = slot.get(), f"({ast.unparse(slot.get())})"
        yield from self._state(node)
        yield from self._name(node)
        yield from _operator(node)
        yield from _call(node)
        yield from self._average(node)
        stored = isinstance(slot.parent, ast.Dict) and slot.field == "values"
        assigned = isinstance(slot.parent, ast.Assign) and not isinstance(node, ast.Tuple)
        if stored or assigned or getattr(node, "id", None) in ("eps", "lr"):
            factors = [*self.corrections, *(["lr"] if "lr" in self.numbers else [])]
            yield from (f"{text} {sign} {factor}" for factor in factors for sign in "/*")
        if assigned and "eps" in self.numbers:
            yield f"{text} + eps"
        if inner := _under_root(node):
            yield from [f"np.sqrt({inner} + eps)"] * ("eps" in self.numbers)
            # Code often takes the roots of a moment and of its correction apart.
            for factor in self.corrections:
                yield from (f"{x} {sign} {factor}" for x in (inner, text) for sign in "*/")
        if assigned:
            yield from (f"-{text}", f"np.sqrt{text}", f"2 * {text}")

    def _name(self, node: ast.expr) -> Iterator[str]:
        name = getattr(node, "id", None)
        if name in self.arrays:
            yield from (*self.arrays, *self.reads, f"-{name}")
        elif name == "t":
            yield from ("1", "t + 1", "t - 1")
        elif name in self.numbers:
            yield from ("0", "1", "-1", *self.numbers, f"1 - {name}", f"-{name}", f"1 / {name}")
            yield from (f"{name} ** 2", f"2 * {name}", f"{name} + 1", f"{name} - 1")

    def _average(self, node: ast.expr) -> Iterator[str]:
        """A moving average with one of its two weights wrong."""
        if not (isinstance(node, ast.Call) and ast.unparse(node.func) == "ema"):
            return
        average, value, beta = (f"({ast.unparse(argument)})" for argument in node.args)
        others = [name for name in self.numbers if re.search("beta|momentum|decay", name)]
        yield f"{beta} * {average}"
        yield f"{beta} * {average} + {value}"
        yield f"{beta} * {average} - (1 - {beta}) * {value}"
        yield f"(1 - {beta}) * {value}"
        yield f"{average} + (1 - {beta}) * {value}"
        yield f"{average} / {beta} + (1 - {beta}) * {value}"
        for weight in (beta, f"(1 + {beta})", *(f"(1 - {name})" for name in others)):
            yield f"{beta} * {average} + {weight} * {value}"
        yield from (f"{name} * {average} + (1 - {beta}) * {value}" for name in others)

    def _state(self, node: ast.expr) -> Iterator[str]:
        """A new value for an old one, or state that starts otherwise or is never kept."""
        if (text := ast.unparse(node)) not in self.reads:
            return
        statements = ast.walk(self.source.function)
        later = (ast.unparse(s.value) for s in statements if isinstance(s, ast.Assign))
        yield from (value for value in later if text in value)
        yield from (*self.reads, *self.arrays, "0")
        if isinstance(node, ast.Call) and node.args:
            starts = ("1", *self.arrays)
            yield from (f"state.get({ast.unparse(node.args[0])}, {start})" for start in starts)


def _operator(node: ast.expr) -> Iterator[str]:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            yield from map(repr, dict.fromkeys((value + 1, value - 1, 2 * value, value / 2, 0)))
        case ast.UnaryOp(operand=operand):
            yield ast.unparse(operand)
        case ast.IfExp(body=first, orelse=second):
            yield from map(ast.unparse, (first, second))
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            for sign in _OPPOSITES.get(type(op), ()):
                yield f"({ast.unparse(left)}) {sign} ({ast.unparse(right)})"
        case ast.BinOp(left=left, op=op, right=right):
            a, b = (f"({ast.unparse(side)})" for side in (left, right))
            yield from (a, b, *(f"{a} {sign} {b}" for sign in _SIGNS.values()))
            if isinstance(op, ast.Sub | ast.Div):
                yield f"{b} {_SIGNS[type(op)]} {a}"
            if isinstance(op, ast.Mult):
                yield f"{b} / {a}"
            if isinstance(op, ast.Add):
                yield f"np.maximum({a}, {b})"
            if isinstance(op, ast.Add) and (inner := _under_root(left)):
                yield from (f"np.sqrt({inner} + {b})", f"np.sqrt(np.maximum({inner}, {b}))")


def _under_root(node: ast.expr) -> str | None:
    is_root = isinstance(node, ast.Call) and ast.unparse(node.func) == "np.sqrt"
    return f"({ast.unparse(node.args[0])})" if is_root and isinstance(node, ast.Call) else None


def _call(node: ast.expr) -> Iterator[str]:
    if not (isinstance(node, ast.Call) and node.args):
        return
    function, text = ast.unparse(node.func), ast.unparse(node)
    arguments = [f"({ast.unparse(argument)})" for argument in node.args]
    if function.startswith(("state.", "rule")) or any(x.startswith("(*") for x in arguments):
        return
    yield from arguments  # the call is dropped
    if other := _MISTAKEN.get(function.removeprefix("np.")):
        yield text.replace(function, f"np.{other}", 1)
    match function, arguments, node.args[0]:
        case "np.maximum", [a, b], _:
            yield f"{a} + {b}"
        case "np.sqrt", _, ast.BinOp(left=left, op=ast.Add(), right=right):
            yield f"np.sqrt({ast.unparse(left)}) + ({ast.unparse(right)})"
