"""Mutations like the mistakes that people make: each gives the replacements for a node."""

import ast
import copy
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch


@dataclass(frozen=True)
class Place:
    parent: ast.AST
    #: The function's arguments and local names, each with the line that first binds it.
    bound: dict[str, int]


Mutation = Callable[[Any, Place], Iterator[ast.AST]]


def _both_ways(*pairs: tuple[Any, Any]) -> dict[Any, Any]:
    return {**dict(pairs), **{b: a for a, b in pairs}}


_OPERATORS = _both_ways(
    (ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.BitOr, ast.BitAnd), (ast.And, ast.Or)
) | {ast.Pow: ast.Mult, ast.Mod: ast.FloorDiv, ast.FloorDiv: ast.Mod}
_COMPARISONS = _both_ways(
    (ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq),
    (ast.Is, ast.IsNot), (ast.In, ast.NotIn)
)  # fmt: skip
_OPERATIONS = _both_ways(
    ("add", "sub"), ("mul", "div"), ("addcmul", "addcdiv"), ("maximum", "minimum"), ("max", "min"),
    ("zeros", "ones"), ("gt", "lt"), ("sum", "mean"), ("sqrt", "abs"), ("all", "any"),
)  # fmt: skip
_NAME_PARTS = _both_ways(
    ("1", "2"), ("min", "max"), ("plus", "minus"), ("low", "high"), ("row", "col")
)
# Keywords that only spell out a default.
_SAYS_NOTHING = re.compile(
    r"memory_format=torch.preserve_format|strict=\w+|(alpha|value)=1(\.0)?|device='cpu'|use_fused=False|with_indices=False|keepdim=False"
)
_STEP_COUNT = re.compile(r"(\w+_)?step(_t)?")


def _changed(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _callee(node: Any) -> str:
    function = getattr(node, "func", None)
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def _calling(node: ast.Call, name: str) -> ast.AST:
    field = "attr" if isinstance(node.func, ast.Attribute) else "id"
    call: ast.AST = _changed(node, func=_changed(node.func, **{field: name}))
    return call


def _exists(node: ast.Call, name: str) -> bool:
    if isinstance(node.func, ast.Name):
        return name in ("min", "max", "any", "all")
    owner = ast.unparse(getattr(node.func, "value", node))
    return owner != "math" and hasattr(torch if owner == "torch" else torch.Tensor, name)


def operator(node: Any, place: Place) -> Iterator[ast.AST]:
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp) and type(node.op) in _OPERATORS:
        yield _changed(node, op=_OPERATORS[type(node.op)]())
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        yield node.operand
    elif isinstance(node, ast.Call):
        name = "_".join(_OPERATIONS.get(word, word) for word in _callee(node).split("_"))
        if name != _callee(node) and _exists(node, name):
            yield _calling(node, name)


def constant(node: Any, place: Place) -> Iterator[ast.AST]:
    if getattr(place.parent, "arg", None) == "strict":  # of zip, where lengths always agree
        return
    if isinstance(node, ast.Constant) and isinstance(value := node.value, int | float):
        whole = value + 1 if isinstance(value, int) else 2 * value or 1.0
        yield ast.Constant(not value if isinstance(value, bool) else whole)


def comparison(node: Any, place: Place) -> Iterator[ast.AST]:
    if not isinstance(node, ast.Compare):
        return
    for index, op in enumerate(node.ops):
        ops = [*node.ops[:index], _COMPARISONS[type(op)](), *node.ops[index + 1 :]]
        yield _changed(node, ops=ops)


def condition(node: Any, place: Place) -> Iterator[ast.AST]:
    negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    # `comparison` has already turned an equality round.
    equality = isinstance(node, ast.Compare) and not isinstance(
        node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE
    )
    if negated:
        yield node.operand
    elif hasattr(place.parent, "test") and node is place.parent.test and not equality:
        yield ast.UnaryOp(ast.Not(), node)


def dropped_statement(node: Any, place: Place) -> Iterator[ast.AST]:
    if isinstance(node, ast.Assign):
        # Without its first binding a name is undefined, which any run would show.
        names = [
            n.id for target in node.targets for n in ast.walk(target) if isinstance(n, ast.Name)
        ]
        if all(place.bound.get(name, 0) < node.lineno for name in names):
            yield ast.Pass()
    elif isinstance(node, ast.AugAssign | ast.Raise | ast.Break | ast.Continue) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    ):
        yield ast.Pass()


def dropped_keyword(node: Any, place: Place) -> Iterator[ast.AST]:
    if not isinstance(node, ast.Call):
        return
    for keyword in node.keywords:
        if not _SAYS_NOTHING.fullmatch(ast.unparse(keyword)):
            yield _changed(node, keywords=[k for k in node.keywords if k is not keyword])


def swapped_name(node: Any, place: Place) -> Iterator[ast.AST]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in place.bound:
        name = node.id
        alike = [name.replace(part, other) for part, other in _NAME_PARTS.items()]
        alike += [name.replace("_sq", ""), re.sub("(s?)$", r"_sq\1", name, count=1)]
        # A parameter and its gradient agree in all but their values.
        if (
            isinstance(place.parent, ast.BinOp)
            or set(_callee(place.parent).split("_")) & _OPERATIONS.keys()
        ):
            alike += [name.replace("param", "grad"), name.replace("grad", "param")]
        others = (other for other in alike if other != name and other in place.bound)
        if other := next((o for o in others if place.bound[o] < node.lineno), None):
            yield ast.Name(other, ast.Load())


def in_place(node: Any, place: Place) -> Iterator[ast.AST]:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return
    name = node.func.attr
    other = name[:-1] if name.endswith("_") else f"{name}_"
    if name == "clone":
        yield node.func.value if not node.args else node.args[0]
    # On a result that nothing else holds, and that is passed on, both forms are the same.
    elif (
        name != "detach"
        and _exists(node, other)
        and not (_is_fresh(node.func.value) and not isinstance(place.parent, ast.Expr))
    ):
        yield _calling(node, other)


def _is_fresh(node: ast.AST) -> bool:
    if (
        isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
        and _callee(node).endswith("_")
    ):
        return _is_fresh(node.func.value)
    return isinstance(node, ast.BinOp | ast.Call)


def step_count(node: Any, place: Place) -> Iterator[ast.AST]:
    counts = (
        isinstance(node, ast.Name)
        and _STEP_COUNT.fullmatch(node.id)
        and isinstance(node.ctx, ast.Load)
    )
    used = isinstance(place.parent, ast.BinOp | ast.Compare) or "value" in _callee(place.parent)
    if counts and used:
        yield ast.BinOp(node, ast.Add(), ast.Constant(1))


MUTATIONS: tuple[Mutation, ...] = (
    operator,
    constant,
    comparison,
    condition,
    dropped_statement,
    dropped_keyword,
    swapped_name,
    in_place,
    step_count,
)
