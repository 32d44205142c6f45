"""Which optimizers a diff can affect. Where that cannot be told, all can."""

import inspect
import re
import sys
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from optim_db import Entry, OptimizerInfo

from ..core.git import Diff, python_files
from ..subjects.code.reach import Reach
from ..subjects.host.machine import installed
from .imports import Imports

_PROSE = re.compile(r"\.(md|rst|png|jpe?g|svg|gif|pdf|ipynb|pyi)$|(^|/)(LICENSE|NOTICE|CODEOWNERS)")
_ASIDE = re.compile(r"(^|/)(tests?|docs?|examples?|benchmarks?)/|(^|/)(test_\w*|conftest)\.py$")


def affected(found: Mapping[str, Any], diff: Diff) -> dict[str, str]:
    """By address, why an entry or a class must run."""
    paths = [*python_files(), *diff.lines]
    packages = {part.removesuffix(".py") for path in paths for part in PurePosixPath(path).parts}
    homes = {address: _homes(item) for address, item in found.items()}
    uses = {address: Imports(modules, packages) for address, modules in homes.items()}
    tested = {module.__name__.partition(".")[0] for own in homes.values() for module in own}
    loaded = [m for m in list(sys.modules.values()) if getattr(m, "__dict__", {}).get("__file__")]
    reasons: dict[str, str] = {}
    for path in (path for path in diff.lines if not _PROSE.search(path)):
        users = [address for address, own in uses.items() if _includes(own, path)]
        reasons = dict.fromkeys(users, f"{path} changed") | reasons
        # A package under examples/ or tests/ is code like any other, and so are its data files.
        inside = path.endswith("/") or any(
            part in tested and not _ASIDE.search(path.partition(f"{part}/")[2])
            for part in PurePosixPath(path).parts[:-1]
        )
        aside = _ASIDE.search(path) and not (inside or any(_is_file_of(m, path) for m in loaded))
        unsure = [a for a, own in uses.items() if own.dynamic or not (users or aside)]
        reasons = dict.fromkeys(unsure, f"there is no telling what {path} affects") | reasons
    return reasons


def changed_statements(entry: OptimizerInfo, diff: Diff) -> list[str]:
    """Those of its stepping, saving and loading statements that the diff touches, as in `Reach`."""
    modules = list(filter(None, map(_home, entry.optim_cls.__mro__)))
    reach = Reach(entry)
    return [
        statement
        for path, lines in diff.lines.items()
        for module in dict.fromkeys(modules)
        if _is_file_of(module, path)
        for statement in reach.statements_at(str(module.__file__), lines)
    ]


def _is_file_of(module: ModuleType, path: str) -> bool:
    """By the end of its path, since what is tested may be an installed copy of the checkout."""
    file = Path(getattr(module, "__file__", None) or "")
    depth = module.__name__.count(".") + 1 + (file.name == "__init__.py")
    return file.parts[-depth:] == PurePosixPath(path).parts[-depth:]


def _includes(imports: Imports, path: str) -> bool:
    """Whether a file is one of these modules. It may have been deleted, so names count too."""
    for name, file in imports.files.items():
        parts = name.split(".")
        ends = [(*parts[:-1], f"{parts[-1]}.py")]
        if file:
            ends.append(Path(file).parts[-len(parts) - file.endswith("__init__.py") :])
        if any(PurePosixPath(path).parts[-len(end) :] == end for end in ends):
            return True
    return False


def _homes(item: Any) -> list[ModuleType]:
    """The modules that define it, its bases, its entry and its reference."""
    parts: list[Any] = [item]
    if isinstance(item, Entry):
        holders = (m for m in list(sys.modules.values()) if _holds(m, item))
        code = [getattr(item, name, None) for name in ("reference", "factory", "protocol")]
        code.append(getattr(code[0], "func", None))
        parts = [*holders, *code, *([item.optim_cls] if installed(item) else [])]
    parts += [base for part in parts for base in getattr(part, "__mro__", ())]
    return list(dict.fromkeys(filter(None, map(_home, parts))))


def _holds(module: Any, entry: Entry) -> bool:
    return id(entry) in map(id, getattr(module, "__dict__", {}).values())


def _home(item: Any) -> ModuleType | None:
    module = item if inspect.ismodule(item) else None
    if inspect.isclass(item):  # which may have been given the name of its package
        item = next(filter(inspect.isfunction, vars(item).values()), item)
    if inspect.isclass(item) or inspect.isfunction(item):
        module = sys.modules.get(item.__module__)
    return module if getattr(module, "__file__", None) else None
