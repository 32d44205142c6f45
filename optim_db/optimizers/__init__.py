"""The database. Each module in this folder holds one `ENTRY`."""

import importlib
import pkgutil

from ..entry import OptimizerInfo

DATABASE: tuple[OptimizerInfo, ...] = tuple(
    importlib.import_module(f"{__name__}.{module.name}").ENTRY
    for module in pkgutil.iter_modules(__path__)
)
BY_NAME = {entry.name: entry for entry in DATABASE}
