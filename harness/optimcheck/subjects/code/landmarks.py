"""The numbers, words and group keys at which an optimizer's source changes its behaviour."""

import ast
import functools
import operator
import re
from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any, Literal, NamedTuple

from optim_db import OptimizerInfo

from ...core.caches import per_run
from .functions import BUILDING, TRAINING, functions_of

_ARITHMETIC = {ast.Mult: operator.mul, ast.Pow: operator.pow, ast.LShift: operator.lshift}
_EQUALITY = (ast.Eq, ast.NotEq, ast.In, ast.NotIn)
_RANK = re.compile(r"ndim|\bdim\(\)|ndimension|len\(.*(shape|size\(\))\)")
_SIZE = re.compile(r"numel|nelement|\bsize\(|shape")
_OUT_OF_PLACE = re.compile(
    "(_foreach_)?(add|sub|mul|div|addcmul|addcdiv|lerp|pow|r?sqrt|neg|abs|sign|reciprocal"
    "|clamp(_min|_max)?|clip|maximum|minimum|masked_fill|nan_to_num|addmm)"
)
#: Only its name tells that a variable holds a group.
_GROUP = re.compile(r"group|^pg$")


class Threshold(NamedTuple):
    """A whole number that the code compares something with, divides it by, or cuts a list at."""

    value: int
    #: What it is a number of. "unknown" may be steps as well as elements.
    unit: Literal["dimensions", "elements", "tensors", "unknown"]
    #: The attribute, key or constant that holds it; or else what it is compared with.
    name: str | None


def thresholds(entry: OptimizerInfo, values: Mapping[str, Any]) -> Iterator[Threshold]:
    """`values` has a built optimizer's attributes and options, by name."""
    for function in functions_of(entry, TRAINING):
        known = {**function.globals, **values}
        for node in ast.walk(function.node):
            operands, unit = _operands(node)
            for operand in operands:
                if (value := _whole_number(operand, known)) is not None and value > 1:
                    names = filter(None, map(_name, (operand, *operands)))
                    yield Threshold(value, unit or _unit(node), next(names, None))


def _operands(node: ast.AST) -> tuple[list[ast.expr], Literal["tensors"] | None]:
    match node:
        case ast.Compare(left=left, comparators=others):
            sides = [left, *others]
            return [item for side in sides for item in getattr(side, "elts", [side])], None
        case ast.BinOp(op=ast.Mod() | ast.FloorDiv(), right=divisor):
            return [divisor], None
        case ast.Slice(upper=ast.expr() as length):
            return [length], "tensors"
        case ast.Call(func=ast.Name(id="range"), args=[_, _, stride]):
            return [stride], "tensors"
    return [], None


def _unit(node: ast.AST) -> Literal["dimensions", "elements", "unknown"]:
    text = ast.unparse(node)
    if _RANK.search(text):
        return "dimensions"
    return "elements" if _SIZE.search(text) else "unknown"


def _whole_number(node: ast.expr, known: Mapping[str, Any]) -> int | None:
    match node:
        case ast.Constant(value=value):
            pass
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            a, b = _whole_number(left, known), _whole_number(right, known)
            return _ARITHMETIC[type(op)](a, b) if a and b and 0 < b < 2**16 else None
        case _:
            value = known.get(_name(node) or "")
    return value if type(value) is int else None


def _name(node: ast.AST) -> str | None:
    """The last word of `x`, `self.x`, `group["x"]`, `group.get("x")` or `x.lower()`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
        case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(name)), *_]):
            return name
        case ast.Call(func=ast.Attribute(value=inner), args=[]):
            return _name(inner)
    return None


def choices(entry: OptimizerInfo, option: str, default: Any, kind: type = str) -> list[Any]:
    """The constants that an option is compared with, or that are listed beside its default."""
    found: list[Any] = []
    for names, constants in _constant_lists(entry):
        if option in names or (default is not None and default in constants and not names):
            found += constants
    return [item for item in dict.fromkeys(found) if item != default and type(item) is kind]


@per_run(8)
def _constant_lists(entry: OptimizerInfo) -> list[tuple[list[str], list[Any]]]:
    """Constants that stand together, each time with the names that they are compared with."""
    lists = []
    for function in functions_of(entry, (*BUILDING, *TRAINING)):
        constants = functools.partial(_constants, known=function.globals)
        for node in ast.walk(function.node):
            match node:
                case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _EQUALITY:
                    names = [name for side in (left, right) if (name := _name(side))]
                    lists.append((names or [""], constants(left) + constants(right)))
                case ast.Match(subject=subject, cases=cases):
                    parts = (part for case in cases for part in ast.walk(case.pattern))
                    lists.append(([_name(subject) or ""], [c for p in parts for c in constants(p)]))
                case ast.List() | ast.Tuple() | ast.Set():
                    lists.append(([], constants(node)))
    return lists


def _constants(node: ast.AST, known: Mapping[str, Any]) -> list[Any]:
    """The strings and whole numbers of a literal, or of a collection that a global holds."""
    values = [
        item.value for item in getattr(node, "elts", [node]) if isinstance(item, ast.Constant)
    ]
    if isinstance(node, ast.Name) and isinstance(known.get(node.id), tuple | list | Set | dict):
        values = sorted(known[node.id], key=repr)
    return [value for value in values if type(value) in (str, int)]


def group_keys(entry: OptimizerInfo) -> list[str]:
    """The keys that its code looks up in a group, and never stores there."""
    read, stored = [], set()
    for node in _nodes(entry):
        match node:
            case ast.Subscript(value=holder, slice=ast.Constant(value=str(key)), ctx=context):
                writes = isinstance(context, ast.Store)
            case ast.Compare(
                left=ast.Constant(value=str(key)),
                ops=[ast.In() | ast.NotIn()],
                comparators=[holder],
            ):
                writes = False
            case ast.Call(
                func=ast.Attribute(value=holder, attr="get" | "setdefault" as method),
                args=[ast.Constant(value=str(key)), *_],
            ):
                writes = method == "setdefault"
            case _:
                continue
        if writes:
            stored.add(key)
        elif _GROUP.search(_name(holder) or ""):
            read.append(key)
    return [key for key in dict.fromkeys(read) if key not in stored]


def switches_phase(entry: OptimizerInfo) -> bool:
    """Whether a step may name a new phase for a whole group, which few runs are long enough for."""
    for function in functions_of(entry, ("step",)):
        for node in ast.walk(function.node):
            match node:
                case ast.Assign([ast.Subscript(value=holder)], ast.Constant(value=str())):
                    if _GROUP.search(_name(holder) or ""):
                        return True
    return False


def may_be_none(entry: OptimizerInfo, option: str) -> bool:
    """Whether its code asks if an option is `None`."""
    return option in _compared_with_none(entry)


@per_run(8)
def _compared_with_none(entry: OptimizerInfo) -> set[str | None]:
    return {
        _name(node.left)
        for node in _nodes(entry)
        if isinstance(node, ast.Compare) and ast.unparse(node.comparators[0]) == "None"
    }


def unused_results(entry: OptimizerInfo) -> Iterator[tuple[str, int, str]]:
    """The file, line and name of each out-of-place call whose statement keeps nothing of it."""
    for function in functions_of(entry, TRAINING):
        for statement in (node for node in ast.walk(function.node) if isinstance(node, ast.Expr)):
            call = statement.value
            while isinstance(call, ast.Call) and isinstance(method := call.func, ast.Attribute):
                if any(keyword.arg == "out" for keyword in call.keywords):
                    break
                if _OUT_OF_PLACE.fullmatch(method.attr):
                    yield Path(function.path).name, method.end_lineno or method.lineno, method.attr
                if not method.attr.endswith("_"):
                    break  # in `x.mul(a).add_(b)`, only the copy is changed
                call = method.value


def _nodes(entry: OptimizerInfo) -> Iterator[ast.AST]:
    for function in functions_of(entry, (*BUILDING, *TRAINING)):
        yield from ast.walk(function.node)
