"""A case's id, which is all that `replay` needs."""

import re
from typing import NamedTuple

from optim_db import BadInput, Entry
from optim_db.impls import NO_IMPL

from .cell import Cell
from .settings import Settings

_ID = re.compile(r"(.+)@(\w+)/([\w.-]+)/(\w+)/([\w:]+)/([^/]+)/seed(-?\d+)(/full)?", re.DOTALL)
_EXAMPLE = "SGD@reference/fused/float16/cpu/config-2/seed0"


class CaseAddress(NamedTuple):
    target: str
    #: They select the case's cell, and no other.
    settings: Settings
    label: str


def case_id(cell: Cell[Entry], label: str) -> str:
    parts = (
        cell.check,
        cell.impl or NO_IMPL,
        cell.dtype,
        cell.device,
        label,
        f"seed{cell.settings.seed}",
    )
    return f"{cell.target}@{'/'.join(parts)}{'/full' if cell.full else ''}"


def parse_case_id(text: str) -> CaseAddress:
    if not (match := _ID.fullmatch(text.strip())):
        raise BadInput(f"{text!r} is not a case id; they look like {_EXAMPLE}")
    target, check, impl, dtype, device, label, seed, full = match.groups()
    settings = Settings(
        checks=(check,),
        impls=() if impl == NO_IMPL else (impl,),
        dtypes=(dtype,),
        devices=(device,),
        seed=int(seed),
        profile="full" if full else "gate",
    )
    return CaseAddress(target, settings, label)
