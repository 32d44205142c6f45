"""Taking out of a script the branches that cannot run, and whatever only they used."""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import Any

Known = dict[str, Any]
#: What a test may be made of, if it is to be decided here.
_PLAIN = (
    ast.Name, ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.Compare, ast.BoolOp, ast.UnaryOp,
    ast.cmpop, ast.boolop, ast.unaryop, ast.Load,
)  # fmt: skip
_UNKNOWN = object()


def pruned(lines: list[str]) -> list[str]:
    """Statements that do not change keep their text, and their comments."""
    while (shorter := _pruned_once(lines)) != lines:
        lines = shorter
    return lines


def _pruned_once(lines: list[str]) -> list[str]:
    tree, lines = ast.parse("\n".join(lines)), "\n".join(lines).split("\n")
    constants = _constants(tree)
    used = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Load}
    scopes = {id(node): _known_in(node, tree, constants) for node in tree.body}
    for node in reversed(tree.body):
        start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        before = ast.dump(node)
        after = _Folding(scopes[id(node)]).visit(ast.Module([node], [])).body
        if _defines(node, constants) not in (None, *used):
            lines[start - 1 : node.end_lineno] = []
        elif list(map(ast.dump, after)) != [before]:
            text = ast.unparse(ast.Module(after, []))
            lines[start - 1 : node.end_lineno] = filter(str.strip, text.split("\n"))
    return [line for line, last in zip(lines, ["", *lines], strict=False) if line or last]


def _defines(node: ast.stmt, constants: Known) -> str | None:
    """Its name, if the statement does nothing but define that."""
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) if name in constants:
            return name
        case ast.Import(names=[alias]) | ast.ImportFrom(names=[alias]):
            return alias.asname or alias.name.partition(".")[0]
    return None


def _value(node: ast.AST, known: Known) -> Any:
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    if not (all(isinstance(part, _PLAIN) for part in parts) and names <= known.keys()):
        return _UNKNOWN
    return eval(ast.unparse(node), dict(known))


def _stored(tree: ast.AST) -> Counter[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return Counter(node.id for node in names if not isinstance(node.ctx, ast.Load))


def _constants(tree: ast.Module) -> Known:
    """The variables that are set once, to a literal that cannot change."""
    stored, found = _stored(tree), {}
    for node in tree.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if stored[name] == 1:
                if isinstance(it := _value(value, {}), str | int | float | tuple | None):
                    found[name] = it
    return found


def _known_in(node: ast.stmt, tree: ast.Module, constants: Known) -> Known:
    """The constants; and a function's parameters, where every call gives the same value."""
    parameters = Counter(each.arg for each in ast.walk(node) if isinstance(each, ast.arg))
    known = {name: value for name, value in constants.items() if name not in parameters}
    if not isinstance(node, ast.FunctionDef):
        return known
    calls = list(_calls(node, tree, constants))
    mentions = sum(isinstance(each, ast.Name) and each.id == node.name for each in ast.walk(tree))
    for name in calls[0] if calls and len(calls) == mentions else ():
        values = [call.get(name, _UNKNOWN) for call in calls]
        fixed = parameters[name] == 1 and not _stored(node)[name]
        if fixed and values[0] is not _UNKNOWN and len(set(map(repr, values))) == 1:
            known[name] = values[0]
    return known


def _calls(function: ast.FunctionDef, tree: ast.Module, constants: Known) -> Iterator[Known]:
    """The arguments of each call of it, by parameter."""
    names = [each.arg for each in function.args.args]
    defaults = zip(reversed(names), reversed(function.args.defaults), strict=False)
    usual = {name: _value(default, {}) for name, default in defaults}
    for statement in tree.body:
        hidden = {each.arg for each in ast.walk(statement) if isinstance(each, ast.arg)}
        known = {name: value for name, value in constants.items() if name not in hidden}
        for call in (each for each in ast.walk(statement) if isinstance(each, ast.Call)):
            if getattr(call.func, "id", None) == function.name:
                given = dict(zip(names, (_value(each, known) for each in call.args), strict=False))
                given |= {str(each.arg): _value(each.value, known) for each in call.keywords}
                splats = any(isinstance(each, ast.Starred) for each in call.args) or "None" in given
                yield {} if splats else usual | given


class _Folding(ast.NodeTransformer):
    def __init__(self, known: Known) -> None:
        self.known = known

    def visit_If(self, node: ast.If | ast.IfExp) -> Any:
        self.generic_visit(node)
        test = _value(node.test, self.known)
        return node if test is _UNKNOWN else node.body if test else node.orelse

    visit_IfExp = visit_If

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        first, *rest = node.values
        if (value := _value(first, self.known)) is _UNKNOWN:
            return node
        if bool(value) == isinstance(node.op, ast.Or):
            return first
        return ast.BoolOp(node.op, rest) if rest[1:] else rest[0]

    def visit_With(self, node: ast.With) -> Any:
        self.generic_visit(node)
        node.items = [
            item for item in node.items if ast.unparse(item) != "contextlib.nullcontext()"
        ]
        return node if node.items else node.body

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.stmt) and getattr(node, "body", None) == []:
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
        return node
