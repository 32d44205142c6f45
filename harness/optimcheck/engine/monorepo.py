"""Finding the source of an imported package at any depth in a checkout."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from optim_db import BadInput

from ..core import git
from ..core.project import LAYOUTS

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_ROOT_MARKERS = (*_PROJECT_FILES, ".git", ".hg", "MODULE.bazel", "WORKSPACE", "pants.toml")
#: Directories whose packages are third-party code, build output or test data.
_EXCLUDED_DIRECTORY = re.compile(
    r"\..*|_*(vendor(ed)?|(third|3rd)[-_]?party|extern(al)?s?|deps|build|dist)"
    r"|(site|dist)-packages|node_modules|bazel-.*|tests?|testdata|fixtures",
    re.IGNORECASE,
)
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_DEFINITION = re.compile(rb"^\s*(?:class|def) (?!__)(\w+)", re.MULTILINE)


def find_nested_packages(root: Path, names: Collection[str]) -> list[Path]:
    """Return the top-level packages and modules below `root` whose name is in `names`."""
    candidates: set[PurePosixPath] = set()
    for file in _list_python_files(root):
        parts = PurePosixPath(file).parts
        for index, part in enumerate(parts):
            if part.removesuffix(".py") in names:
                candidates.add(PurePosixPath(*parts[: index + 1]))
    return [
        root / path
        for path in sorted(candidates)
        if not (root / path.parent / "__init__.py").exists()
        and not any(_is_excluded(root / parent) for parent in path.parents[:-1])
    ]


def belongs_to_project(package: Path) -> bool:
    """Return whether `package` is in a standard layout of a directory with build settings."""
    roots = [package.parent, *[package.parent.parent] * (package.parent.name in LAYOUTS)]
    return any((root / name).is_file() for root in roots for name in _PROJECT_FILES)


def is_same_package(imported: Path, candidate: Path) -> bool:
    """Return whether `candidate` has most definitions of `imported`, each in the same file."""
    if imported.name != candidate.name:
        return False
    expected = _find_definitions(imported)
    return 2 * len(expected & _find_definitions(candidate)) > len(expected)


def _find_definitions(package: Path) -> set[tuple[Path, bytes]]:
    files = filter(Path.is_file, package.rglob("*.py") if package.is_dir() else [package])
    return {
        (file.relative_to(package), name)
        for file in files
        for name in _DEFINITION.findall(file.read_bytes())
    }


def _list_python_files(root: Path) -> Iterator[str]:
    """Yield paths relative to `root`. A directory that is no checkout, such as $HOME, has none."""
    if (root / ".git").exists():
        with contextlib.suppress(BadInput):  # git is not installed, or cannot read the repository
            yield from git.list_unignored_python_files()
            return
    if any((root / marker).exists() for marker in _ROOT_MARKERS):
        for directory, subdirectories, files in root.walk():
            subdirectories[:] = [n for n in subdirectories if not _is_excluded(directory / n)]
            prefix = directory.relative_to(root).as_posix()
            yield from (f"{prefix}/{name}" for name in files if name.endswith(".py"))


def _is_excluded(directory: Path) -> bool:
    is_environment = any(os.path.lexists(directory / name) for name in _ENVIRONMENT_MARKERS)
    return is_environment or _EXCLUDED_DIRECTORY.fullmatch(directory.name) is not None
