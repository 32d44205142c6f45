"""A shipped entry with more in it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .entry import OptimizerInfo
from .names import require_known
from .optimizers import BY_NAME


def extended(name: str, /, **fields: Any) -> OptimizerInfo:
    """The shipped entry of that name. A dict or a list adds to its field; all else replaces it."""
    require_known("optimizer", [name], BY_NAME)
    for field, value in fields.items():
        old = getattr(BY_NAME[name], field, None)
        if isinstance(old, Mapping) and isinstance(value, Mapping):
            fields[field] = {**old, **value}
        elif isinstance(old, list | tuple) and isinstance(value, list):
            fields[field] = [*old, *value]
    return replace(BY_NAME[name], **fields)
