"""The modules that some code may import, at any time, as its source tells without running it."""

import ast
import importlib.machinery
import importlib.util
import linecache
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from types import ModuleType

#: An import whose module is known only as it runs.
_DYNAMIC = re.compile(r"\b(import_module|__import__|spec_from_file_location|run_path|exec)\(")


class Imports:
    """What some modules import, however indirectly, of the packages that may have changed."""

    def __init__(self, modules: Iterable[ModuleType], packages: Collection[str]) -> None:
        self._packages = packages
        #: Each name that is imported, and the file of each that is a module.
        self.files: dict[str, str | None] = {}
        #: Some import cannot be read from the source.
        self.dynamic = False
        self._seen: set[tuple[str, str]] = set()
        for module in modules:
            self._read(module.__name__, str(module.__file__))

    def _read(self, module: str, file: str) -> None:
        if self.files.get(module):
            return
        self.files[module] = file
        source = "".join(linecache.getlines(file)) if file.endswith(".py") else ""
        self.dynamic |= not file.endswith(".py") or bool(_DYNAMIC.search(source))
        for _, origin, name in _imports_in(module, file):
            self._follow(origin, name)

    def _follow(self, module: str, name: str = "") -> None:
        """Follow `import module`, or `from module import name`."""
        if (module, name) in self._seen or not self._may_change(module):
            return
        self._seen.add((module, name))
        self.files.setdefault(module, None)
        if not (file := _file_of(module)):
            if name:  # of a namespace package
                self._follow(f"{module}.{name}")
            return
        if not (name and file.endswith("__init__.py")):
            self._read(module, file)
            return
        # A package imports all its modules. Only those that give this name matter.
        sources = [(o, n) for bound, o, n in _imports_in(module, file) if bound == name]
        if _file_of(f"{module}.{name}"):
            self._follow(f"{module}.{name}")
        elif not sources:
            self.files.setdefault(f"{module}.{name}", None)  # it may have been deleted
            self._read(module, file)
        for source in sources:
            self._follow(*source)

    def _may_change(self, module: str) -> bool:
        # A change to the rest of torch, or to the harness, is in no module's imports, and so
        # affects every optimizer.
        if re.match(
            r"(torch(?!\.optim\b)|optimcheck|optim_db(?!\.(optimizers\.|schedulers|averages)))\b",
            module,
        ):
            return False
        return module.partition(".")[0] in self._packages


def _imports_in(module: str, file: str) -> Iterator[tuple[str, str, str]]:
    """For each import, inside functions too: the name that it binds, its module, and its name."""
    package = module if file.endswith("__init__.py") else module.rpartition(".")[0]
    try:
        tree = ast.parse("".join(linecache.getlines(file)) if file.endswith(".py") else "")
    except SyntaxError:  # a case will meet it
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.asname or alias.name, alias.name, ""
                if not alias.asname:  # it binds the whole package
                    yield alias.name, alias.name.partition(".")[0], ""
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")):
            parents = package.split(".")[: len(package.split(".")) - node.level + 1]
            origin = ".".join(filter(None, [*(parents if node.level else ()), node.module]))
            yield from ((alias.asname or alias.name, origin, alias.name) for alias in node.names)


def _file_of(module: str) -> str | None:
    spec = _spec(module)
    return spec.origin if spec and spec.has_location else None


def _spec(module: str) -> importlib.machinery.ModuleSpec | None:
    """Without importing the packages above it, as `find_spec` would."""
    parent, _, name = module.rpartition(".")
    if module in sys.modules:
        return getattr(sys.modules[module], "__spec__", None)
    if not parent:
        return importlib.util.find_spec(module)
    folders = getattr(_spec(parent), "submodule_search_locations", None)
    return importlib.machinery.PathFinder.find_spec(name, list(folders)) if folders else None
