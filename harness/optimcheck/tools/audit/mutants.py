"""Mutants: one mutation in one place, or the same in each implementation that has the place."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .mutations import MUTATIONS, Place
from .patching import Patchable

# Nothing in these changes what an optimizer does.
_INERT_FIELDS = ("annotation", "returns", "decorator_list", "exc", "cause", "msg")
LONGEST_LINE = 160
_COUNTS = {"step", "state_steps"}
_INERT_CALLS = ("warn", "cast")


@dataclass(frozen=True, eq=False)
class Replacement:
    function: Patchable
    #: From the function down to the node, and what replaces that.
    lineage: tuple[Any, ...]
    replacement: ast.AST

    @property
    def line(self) -> int:
        return int(self.lineage[-1].lineno)

    @property
    def lines(self) -> range:
        """The lines of its statement, or of a compound one's header."""
        context = self._context
        return range(context.lineno, context.end_lineno + 1)

    @property
    def is_default(self) -> bool:
        return isinstance(self.lineage[1], ast.arguments)

    @property
    def _context(self) -> Any:
        inner = (node for node in self.lineage if hasattr(node, "lineno"))
        return next(node for node in inner if not isinstance(getattr(node, "body", None), list))

    def swap(self) -> "Replacement":
        """Put the replacement into the tree. Swapping the result undoes that."""
        *above, parent, node = self.lineage
        for field, value in ast.iter_fields(parent):
            if value is node:
                setattr(parent, field, self.replacement)
            elif isinstance(value, list):
                value[:] = [self.replacement if item is node else item for item in value]
        return Replacement(self.function, (*above, parent, self.replacement), node)

    @property
    def diff(self) -> str:
        before, after = self._before_and_after()
        name = f"{self._argument}=" if self.is_default else ""
        place = f"{Path(self.function.path).name}:{self.line} {self.function.name}"
        return f"@@ {place}\n- {name}{before}\n+ {name}{after}"

    def _before_and_after(self) -> tuple[str, str]:
        """The widest part of its statement that fits on a line."""
        node = self.lineage[-1]
        around = self.lineage[self.lineage.index(self._context) :]
        shown = next((n for n in around if len(ast.unparse(n)) <= LONGEST_LINE), None)
        if shown is None and isinstance(node, ast.Call):
            kept = getattr(self.replacement, "keywords", node.keywords)
            for keyword in (k for k in node.keywords if k not in kept):
                callee = ast.unparse(node.func)
                return f"{callee}(..., {ast.unparse(keyword)})", f"{callee}(...)"
        if shown in (None, node):
            return ast.unparse(node), ast.unparse(self.replacement)
        before, undo = ast.unparse(shown), self.swap()
        after = ast.unparse(shown)
        undo.swap()
        return before, after

    @property
    def landmarks(self) -> list[str]:
        """Where its statement is, in words that outlast a change of line numbers."""
        statements = [node for node in self.lineage if isinstance(node, ast.stmt)]
        if len(statements) == 1:  # a default of the function's
            return []
        *_, outer, statement = statements
        landmarks = [f"under {_first_line(outer)}"] if outer is not self.function.node else []
        for _, block in ast.iter_fields(self.lineage[self.lineage.index(statement) - 1]):
            if isinstance(block, list) and statement in block[1:]:
                landmarks.append(f"after {_first_line(block[block.index(statement) - 1])}")
        return landmarks

    @property
    def _argument(self) -> str:
        """Whose default this is. Positional defaults belong to the last arguments."""
        _, arguments, default, *_ = self.lineage
        pairs = [
            *zip(arguments.args[::-1], arguments.defaults[::-1], strict=False),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        return str(next(name.arg for name, value in pairs if value is default))


def _first_line(statement: ast.AST) -> str:
    return ast.unparse(statement).partition("\n")[0]


@dataclass(frozen=True)
class Mutant:
    mutation: str
    edits: tuple[Replacement, ...]
    #: Each tells it from all that make the same change elsewhere in its function. The first is
    #: empty if there are none such.
    places: tuple[str, ...] = ()

    @property
    def diff(self) -> str:
        return "\n".join(edit.diff for edit in self.edits)

    def apply(self) -> None:
        """Patch the live code. That is for good, so only a fork may do it."""
        for edit in self.edits:
            edit.swap()
            edit.function.reload(defaults=edit.is_default)


def mutants_of(functions: Sequence[Patchable]) -> list[Mutant]:
    single = [mutant for function in functions for mutant in _placed(list(_single(function)))]
    # Parity cannot see a mutation that all implementations share.
    alike: dict[Any, dict[Patchable, Replacement]] = defaultdict(dict)
    for mutant in single:
        (edit,) = mutant.edits
        if key := _likeness(edit):
            alike[mutant.mutation, key].setdefault(edit.function, edit)
    shared = [
        Mutant(f"{mutation}, shared", tuple(edits.values()))
        for (mutation, _), edits in alike.items()
        if len(edits) > 1
    ]
    return single + shared


def _placed(mutants: list[Mutant]) -> Iterator[Mutant]:
    """The mutants of one function, each with the landmarks that no lookalike shares."""
    changes = [mutant.diff.partition("\n")[2] for mutant in mutants]
    landmarks = [["", *mutant.edits[0].landmarks] for mutant in mutants]
    counts = Counter(
        (change, place) for change, own in zip(changes, landmarks, strict=True) for place in own
    )
    for mutant, change, own in zip(mutants, changes, landmarks, strict=True):
        yield replace(mutant, places=tuple(place for place in own if counts[change, place] == 1))


def _single(function: Patchable) -> Iterator[Mutant]:
    bound: dict[str, int] = {}
    for node in sorted(ast.walk(function.node), key=lambda node: getattr(node, "lineno", 0)):
        if isinstance(node, ast.arg):
            bound.setdefault(node.arg, 0)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound.setdefault(node.id, node.lineno)
    for lineage in _lineages((function.node,)):
        if len(lineage) == 1:  # the function itself
            continue
        for mutation in MUTATIONS:
            for replacement in mutation(lineage[-1], Place(lineage[-2], bound)):
                yield Mutant(
                    mutation.__name__.replace("_", " "),
                    (Replacement(function, lineage, replacement),),
                )


def _lineages(lineage: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    node = lineage[-1]
    call = getattr(node, "value", None) if isinstance(node, ast.Expr) else node
    if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] in _INERT_CALLS:
        return
    yield lineage
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _INERT_FIELDS:
                yield from _lineages((*lineage, child))


def _likeness(edit: Replacement) -> Any:
    """A key that is equal for the same change to a formula, on tensors or on lists of them."""
    *_, parent, node = edit.lineage
    formula = next((n for n in (parent, node) if isinstance(n, ast.BinOp)), None)
    if not formula or edit.function.node.name.startswith("__"):
        return None
    arguments = {arg.arg for arg in ast.walk(edit.function.node.args) if isinstance(arg, ast.arg)}
    options = frozenset(n.id for n in ast.walk(formula) if isinstance(n, ast.Name)) & arguments
    change = [
        type(getattr(n, "op", None)) if hasattr(n, "op") else ast.dump(n)
        for n in (node, edit.replacement)
    ]
    # One has a `step` among its arguments, where the other loops over `steps`.
    return options and (options - _COUNTS, type(formula.op), *change)
