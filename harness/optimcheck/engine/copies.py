"""Making sure that the code which was imported is the code which the user means."""

import os
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from optim_db import BadInput
from optim_db.loading import root_of

from ..core import git
from ..core.project import LAYOUTS
from ..core.wording import some
from . import monorepo

#: Building writes these, so they may differ between a checkout and a wheel made from it.
_GENERATED = ("version.py", "_version.py")


def require_no_other(files: Iterable[Path] = (), modules: Iterable[str] = ()) -> None:
    """Refuse a package that was imported from elsewhere, if the checkout's copy differs from it.

    The checkouts are the current folder's, and those of the `files`. PYTHONPATH overrules them.
    `modules` are the names of those under test.
    """
    chosen = [Path(p).resolve() for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p]
    for copy in _copies_of_imported(files, modules):
        imported = location(copy.stem)
        if imported and imported.parent not in chosen and (names := _differing(imported, copy)):
            raise BadInput(
                f"{copy.stem} is imported from {imported}, but the copy in {copy} differs from "
                f"that, in {some(names, 3)}. To test that copy, install it again or set "
                f"PYTHONPATH={copy.parent}. To test the other, set PYTHONPATH={imported.parent}"
            )


def other_copies(name: str) -> list[str]:
    """A warning for each copy of a package that differs from the one tested."""
    imported = location(name)
    return [
        f"the copy of {name} in {copy} differs from the one tested, which PYTHONPATH chose"
        for copy in _copies_of_imported(modules=[name])
        if imported and copy.stem == name and _differing(imported, copy)
    ]


def location(name: str) -> Path | None:
    """The folder of an imported package, or the file of a module."""
    contents = getattr(sys.modules.get(name), "__dict__", {})
    place = next(iter(contents.get("__path__", ())), contents.get("__file__"))
    return Path(place).parent.resolve() / Path(place).name if place else None


def digests(name: str) -> dict[str, str | None]:
    """Of a package's Python files: as it was imported, and as the git checkout here has them."""
    imported = location(name)
    names = _sources(imported) if imported else []
    copy = imported and _tracked_copy(imported, names)
    return {
        "digest": _digest(imported.parent, names) if imported else None,
        "checkout": _digest(copy, names) if copy else None,
    }


def _copies_of_imported(files: Iterable[Path] = (), modules: Iterable[str] = ()) -> Iterator[Path]:
    here = Path.cwd()
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    roots = [(folder / layout).resolve() for folder in (here, top) for layout in LAYOUTS]
    named = [file.resolve() for file in files]
    roots += map(root_of, named)
    for root in dict.fromkeys(root for root in roots if os.access(root, os.R_OK) and root.is_dir()):
        # A file that is named is loaded by its path, whatever else has its name.
        for path in sorted(set(root.iterdir()).difference(named)):
            if path.stem in sys.modules and path.stem not in sys.stdlib_module_names:
                yield path
    yield from (copy for copy in _find_nested_copies(top, modules) if copy.parent not in roots)


def _find_nested_copies(root: Path, modules: Iterable[str]) -> Iterator[Path]:
    """Yield the copies of imported packages at any depth, unless one equals the imported package.

    A package that contains none of `modules` counts only as a project of the monorepo, since a
    loose copy of a dependency is vendored.
    """
    tested = {module.partition(".")[0] for module in modules}
    names = {name for name in sys.modules if "." not in name} - sys.stdlib_module_names
    copies = defaultdict(list)
    for path in monorepo.find_nested_packages(root, names):
        is_relevant = path.stem in tested or monorepo.belongs_to_project(path)
        imported = location(path.stem)
        if is_relevant and imported and monorepo.is_same_package(imported, path):
            copies[imported].append(path)
    for imported, paths in copies.items():
        # An editable install is the checkout's own copy, wherever in the checkout it is.
        is_editable = imported.is_relative_to(root.resolve()) and not any(
            part.endswith("-packages") for part in imported.parts
        )
        if not is_editable and all(_differing(imported, path) for path in paths):
            yield from paths


def _differing(imported: Path, copy: Path) -> list[str]:
    """The Python files that both have, with other contents. A build adds and leaves out files."""
    if copy.name != imported.name or copy.resolve() == imported.resolve():
        return []
    shared = (name for name in _sources(imported) if (copy.parent / name).is_file())
    return [name for name in shared if _lines(imported.parent / name) != _lines(copy.parent / name)]


def _sources(place: Path) -> list[str]:
    """Each Python file of a package or module, by its path from the folder that holds that."""
    files = place.rglob("*.py") if place.is_dir() else [place]
    kept = (file for file in files if file.name not in _GENERATED and file.is_file())
    return sorted(file.relative_to(place.parent).as_posix() for file in kept)


def _lines(path: Path) -> list[bytes]:
    return path.read_bytes().splitlines() if path.is_file() else []


def _digest(root: Path, names: list[str]) -> str:
    digest = 0
    for name in names:
        digest = zlib.crc32(b"\n".join([os.fsencode(name), *_lines(root / name)]), digest)
    return f"{digest:08x}"


def _tracked_copy(imported: Path, names: list[str]) -> Path | None:
    """The folder of the git checkout that holds most of these files, whatever its layout."""
    wanted, roots = set(names), Counter[Path]()
    for path in git.python_files():
        parts = PurePosixPath(path).parts
        for index, part in enumerate(parts):
            if part == imported.name and "/".join(parts[index:]) in wanted:
                roots[Path(*parts[:index])] += 1
    return next((root for root, count in roots.most_common(1) if 2 * count > len(names)), None)
