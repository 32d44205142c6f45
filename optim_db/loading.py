"""Importing what a user names: a module, or a .py file."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Collection
from pathlib import Path
from types import ModuleType
from typing import Any

from .names import Absent, BadInput, require_known


def load(source: str, names: Collection[str] = ()) -> ModuleType:
    """If there is no such module, it may have been meant as one of `names`."""
    is_file = source.endswith(".py")
    if is_file and not Path(source).is_file():
        raise Absent(f"{source}: no such file")
    if names and not is_file and "." not in source and importlib.util.find_spec(source) is None:
        require_known("optimizer", [source], names, Absent)
    try:
        return _load_file(Path(source).resolve()) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [f"{f.filename}:{f.lineno}" for f in frames if f.name == "<module>"]
        what = error if isinstance(error, BadInput) else f"{type(error).__name__}: {error}"
        if places:
            raise BadInput(f"{places[-1]}: {what}") from error
        kind = Absent if isinstance(error, ModuleNotFoundError) else BadInput
        raise kind(f"cannot import {source}: {what}") from error


def root_of(path: Path) -> Path:
    """The folder from which a file, or the package that holds it, is imported."""
    return next(folder for folder in path.parents if not (folder / "__init__.py").exists())


def _load_file(path: Path) -> ModuleType:
    """Under its own name if that is free, so that its classes can be pickled and imported."""
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("__file__") == str(path):
            return module
    # A file in a package may import its neighbours.
    root = root_of(path)
    if str(root) not in sys.path:
        sys.path.append(str(root))
    name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    if root != path.parent and (packaged := importlib.import_module(name)).__file__ == str(path):
        return packaged
    name = name if name not in sys.modules else f"{path.stem}_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def get_attribute(module: ModuleType, name: str) -> Any:
    """Return `module.name`, or None if there is none. Raise `BadInput` if a lazy import fails."""
    try:
        return getattr(module, name)
    except (Exception, SystemExit) as error:
        is_missing = isinstance(error, AttributeError) and name in str(error)
        if is_missing and name not in vars(module):
            return None
        reason = f"{type(error).__name__}: {error}"
        raise BadInput(f"cannot import {module.__name__}:{name}: {reason}") from error
