"""Reading a baseline file."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from optim_db import BadInput
from optim_db.names import require_known
from optim_db.schema import decoded

from ...core import files
from .waiver import Waiver

SCHEMA = 1


def read(path: Path) -> list[Waiver]:
    if not path.exists():
        raise BadInput(f"{path}: no such file; --update-baseline creates it")
    return parse(files.read(path), path)


def parse(text: str, path: Path) -> list[Waiver]:
    try:
        data = tomlkit.parse(text.replace("\r\n", "\n")).unwrap()
        files.require_schema(data, SCHEMA, "it must start with `schema = 1`")
        require_known("key", data, ("schema", "known"))
        tables = data.get("known", [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise BadInput("each entry must start with [[known]], in double brackets")
        return [_waiver(number, table) for number, table in enumerate(tables, 1)]
    except TOMLKitError as error:
        raise BadInput(f"{path}: not valid TOML: {error}") from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _waiver(number: int, table: dict[str, Any]) -> Waiver:
    try:
        require_known("key", table, [field.name for field in fields(Waiver)])
        for name in ("optimizer", "reason"):
            if name not in table:
                raise BadInput(f'it has no {name}; add {name} = "..."')
        return decoded(Waiver, table)
    except BadInput as error:
        raise BadInput(f"entry {number} ({table.get('optimizer', '?')}): {error}") from None
