"""Whether a cell is checked for one of the optional features of `optim_db.features`."""

from optim_db.features import FIRST_RELEASES
from optim_db.releases import reached

from ...core.cell import Cell
from ...subjects.host.machine import BUILD


def get_feature_skip_reason(cell: Cell, feature: str) -> str | None:
    if cell.inferred or feature not in cell.entry.features:
        return f"no entry declares the feature {feature}"
    release = FIRST_RELEASES[feature]
    return None if reached(BUILD, release) else f"{feature} requires torch {release}"


def has_feature(cell: Cell, feature: str) -> bool:
    return get_feature_skip_reason(cell, feature) is None
