"""What a name on the command line stands for: ours, the project's own, and what torch has added."""

import contextlib
from typing import Any

import torch
from torch.optim import lr_scheduler

from optim_db import BadInput, Entry
from optim_db.algorithms.claim import Declared
from optim_db.averages import AVERAGES
from optim_db.loading import get_attribute, load
from optim_db.names import Absent, require_known
from optim_db.optimizers import DATABASE
from optim_db.schedulers import SCHEDULERS

from ..core import project
from .exports import get_exports, report_import_failure

SHIPPED: tuple[Entry, ...] = (*DATABASE, *SCHEDULERS, *AVERAGES)


def database(import_warnings: list[str] | None = None) -> dict[str, Any]:
    """By name, each entry; and each class of torch.optim that has none."""
    entries: dict[str, Any] = {entry.name: entry for entry in SHIPPED}
    for source in project.configured("entries"):
        module = load(source)
        exports = get_exports(module, [] if import_warnings is None else import_warnings)
        values = {**vars(module), **exports}.values()
        items = (i for v in values for i in (v if isinstance(v, list | tuple) else [v]))
        own = {i.name: i for i in items if isinstance(i, Entry) and i not in SHIPPED}
        if not own:
            raise BadInput(f"{project.PYPROJECT}, [tool.optimcheck]: {source} has no entry")
        entries |= own
    for name, value in get_exports(torch.optim, []).items():
        if _extends(value, torch.optim.Optimizer):
            entries.setdefault(name, value)
    for name, value in vars(lr_scheduler).items():
        if _extends(value, lr_scheduler.LRScheduler) and not name.startswith("_"):
            entries.setdefault(name, value)
    return entries


def _extends(value: Any, base: type) -> bool:
    return isinstance(value, type) and issubclass(value, base) and value is not base


def declared(cls: Any) -> Declared | None:
    """What the project says that a class computes."""
    for address, row in project.algorithms().items():
        with contextlib.suppress(BadInput):  # `validate_declarations` reports it
            if _load_declared(address) is cls:
                return row
    return None


def validate_declarations(import_warnings: list[str]) -> None:
    """Raise `BadInput` if a row of `[tool.optimcheck.algorithms]` names no class or function."""
    for address in project.algorithms():
        location = f"{project.PYPROJECT}, [tool.optimcheck.algorithms], {address}"
        try:
            _load_declared(address)
        except Absent as error:
            raise BadInput(f"{location}: {error}") from error
        except BadInput as error:
            report_import_failure(address, error, import_warnings)


def _load_declared(address: str) -> Any:
    source, _, name = address.rpartition(":")
    module = load(source)
    if not callable(item := get_attribute(module, name)):
        names = [key for key, value in vars(module).items() if callable(value)]
        require_known(f"class or function in {source}:", [name], names, Absent)
    return item
