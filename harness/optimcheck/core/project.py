"""The `[tool.optimcheck]` table of a user's pyproject.toml."""

import functools
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from optim_db import BadInput
from optim_db.algorithms import algorithm_named
from optim_db.algorithms.claim import Declared
from optim_db.names import require_known
from optim_db.scheduler_entry import SHAPES
from optim_db.schema import checked

from . import files

PYPROJECT = Path("pyproject.toml")
#: The folders of a checkout in which its packages may be.
LAYOUTS = (".", "src", "lib", "python")


def configured(key: str, folder: Path = Path()) -> list[str]:
    """The "targets" to run, or the files and modules of "entries" to add to the database."""
    return list(_table(folder).get(key, ()))


def algorithms() -> dict[str, Declared]:
    """By the address of a class, the algorithm that it is declared to be."""
    rows: dict[str, Declared] = _table(Path()).get("algorithms", {})
    return rows


def _table(folder: Path) -> dict[str, Any]:
    text = files.read(folder / PYPROJECT) if (folder / PYPROJECT).is_file() else ""
    try:
        return _parsed(text)
    except TOMLKitError as error:
        raise BadInput(f"{PYPROJECT}: not valid TOML: {error}") from None
    except BadInput as error:
        raise BadInput(f"{PYPROJECT}, [tool.optimcheck]: {error}") from None


@functools.lru_cache(1)
def _parsed(text: str) -> dict[str, Any]:
    tools = tomlkit.parse(text).unwrap().get("tool", {})
    if not isinstance(tools, dict):
        raise BadInput(f"tool must be a table, not {tools!r}")
    table = tools.get("optimcheck", {})
    if not isinstance(table, dict):
        raise BadInput("it must be a table, with the key targets or entries")
    require_known("key", table, ["targets", "entries", "algorithms"])
    rows = checked(table.pop("algorithms", {}), dict[str, Any], "algorithms")
    for name, items in table.items():
        if not (items and isinstance(items, list) and all(isinstance(t, str) for t in items)):
            raise BadInput(f'{name} must be a list of strings, as in {name} = ["entries.py"]')
    return {**table, "algorithms": {key: _declared(key, row) for key, row in rows.items()}}


def _declared(address: str, row: Any) -> Declared:
    if not all(address.rpartition(":")) or not isinstance(row, dict) or "is" not in row:
        raise BadInput(
            f'write algorithms as "module:Class" = {{ is = "AdamW" }}, not {address!r} = {row!r}'
        )
    require_known("key", row, ["is", "except"])
    name = checked(row["is"], str, "is")
    accepted = checked(row.get("except", []), list[str], "except")
    if accepted and (name in SHAPES or name == "none"):
        raise BadInput(
            f'{address} has except beside is = "{name}", but except applies only to the algorithm '
            'of an optimizer. Remove except; is = "none" accepts any deviation'
        )
    if name in SHAPES:
        return Declared(name)
    return Declared(None if name == "none" else algorithm_named(name).name, accepted)
