"""What a script's statements rest on: imports, and quotations of the harness's small helpers."""

import ast
import inspect
import re
import sys
import sysconfig
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

#: Names that may be those of modules, with their dot; and the floats that have no literal.
_WORDS = re.compile(r"(?<![\w.])(?:[a-z_]+\.|(?:inf|nan)\b)")


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


class _Bare(ast.NodeTransformer):
    """Strips annotations and docstrings."""

    def visit_arg(self, node: ast.arg) -> ast.arg:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        assert node.value
        return ast.copy_location(ast.Assign([node.target], node.value), node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node


def _tree(definition: Any) -> Any:
    return _Bare().visit(ast.parse(textwrap.dedent(inspect.getsource(definition)))).body[0]


def _lines(node: ast.AST) -> list[str]:
    return list(filter(str.strip, ast.unparse(node).split("\n")))


def _free_names(tree: ast.AST) -> list[str]:
    nodes = list(ast.walk(tree))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {node.id for node in names if not isinstance(node.ctx, ast.Load)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    return list(dict.fromkeys(node.id for node in names if node.id not in bound))


class Names:
    """The names that a script uses, and the imports and quotations that define them."""

    def __init__(self) -> None:
        #: Statements that must precede every import but those of the standard library.
        self.first: list[str] = []
        self._folders: dict[str, None] = {}
        self._imports: dict[str, None] = {}
        self._quotations: dict[str, list[str]] = {}

    def quoted(self, helper: Any) -> str:
        """The name of a function or class of the harness, whose source the script then holds."""
        name: str = helper.__name__
        if name not in self._quotations:
            self._define_globals(helper, tree := _tree(helper))
            self._quotations[name] = _lines(tree)
        return name

    def body_of(self, function: Callable[..., Any]) -> list[str]:
        """A function's statements, to stand at the top level of the script."""
        self._define_globals(function, tree := _tree(function))
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        # Its variables become global, and must not take the name of a quoted helper.
        stored = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        for node in names:
            if node.id in stored and node.id in self._quotations:
                node.id += "_"
        return [line for statement in tree.body for line in _lines(statement)]

    def _define_globals(self, definition: Any, tree: Any) -> None:
        namespace = vars(sys.modules[definition.__module__])
        for name in _free_names(tree):
            if name not in namespace:
                continue
            value = namespace[name]
            if inspect.ismodule(value):
                if value.__name__ != name:  # `preamble` imports the others
                    self._imports[f"import {value.__name__} as {name}"] = None
            elif not callable(value):
                self._quotations[name] = [f"{name} = {value!r}"]
            elif value.__module__.partition(".")[0] in (
                "optimcheck",
                "optim_db",
                definition.__module__,
            ):
                self.quoted(value)
            else:
                self._imports[f"from {value.__module__} import {name}"] = None

    def of(self, item: Any) -> str:
        """The name by which the script imports a class or function of the user's."""
        name, home = item.__name__, item.__module__
        if name == "<lambda>" or "<locals>" in item.__qualname__:
            # A class that a function made is known by the name that some module gave it.
            homes = (
                (module_name, key)
                for module_name, module in list(sys.modules.items())
                for key, value in list(getattr(module, "__dict__", {}).items())
                if value is item
            )
            home, name = next(homes, (home, name))
        # The shortest path to it is the public one.
        parts = home.split(".")
        paths = (".".join(parts[: n + 1]) for n in range(len(parts)))
        home = next((p for p in paths if getattr(sys.modules.get(p), name, None) is item), home)
        if parts[0] == "torch":
            return f"{home}.{name}"
        self._note_folder(sys.modules[parts[0]])
        if not all(word.isidentifier() for word in (*home.split("."), name)):
            return f"getattr(importlib.import_module({home!r}), {name!r})"
        self._imports[f"from {home} import {name}"] = None
        return str(name)

    def _note_folder(self, package: Any) -> None:
        file = Path(getattr(package, "__file__", None) or f"{package.__path__[0]}/__init__.py")
        folder = file.parent.parent if file.name == "__init__.py" else file.parent
        installed = folder.is_relative_to(sysconfig.get_path("purelib"))
        if not installed and package.__name__ != "optimcheck":
            self._folders[f"sys.path.append({str(folder)!r})"] = None

    def preamble(self, body: list[str]) -> list[str]:
        """The lines that must precede `body`."""
        quotations = list(self._quotations.values())
        lines = [
            *self.first,
            *self._folders,
            *(line for quotation in quotations for line in quotation),
            *body,
        ]
        words = set(_WORDS.findall("\n".join(lines)))
        modules = {word[:-1] for word in words} & {"torch", *sys.stdlib_module_names}
        if modules - {"torch"}:  # a variable, or a word in a string, may be named like one
            modules &= {"torch", *_free_names(ast.parse("\n".join(lines)))}
        imports = [f"import {module}" for module in sorted(modules)]
        imports += [f"from math import {name}" for name in ("inf", "nan") if name in words]
        imports += self.first
        blocks = [[*imports, *self._folders, *self._imports], *quotations]
        return [line for block in blocks for line in (*block, "")]
