"""Finding the entries, optimizers, schedulers and averages of a module."""

import inspect
import re
from types import ModuleType
from typing import Any

import torch

from optim_db import Entry

from ..common_optimizers import is_pytorch_entry
from ..inference import averages, schedulers
from .database import SHIPPED
from .exports import get_exports
from .submodules import FACTORY_PREFIXES, import_submodules

#: Matches the qualified name of a class that, if it has subclasses, exists only for them.
_BASE_CLASS_NAME = re.compile(r"\.base\.|\.(Base|Abstract)[A-Z]\w*$|(Base|Mixin)$")


def find_members(module: ModuleType, import_warnings: list[str]) -> dict[str, Any]:
    """A module's entries; or else the optimizers, schedulers and averages of its package."""
    members = get_exports(module, import_warnings)
    members |= {
        f"{key}[{index}]": item
        for key, items in members.items()
        if isinstance(items, list | tuple)
        for index, item in enumerate(items)
        if is_an_entry(item) and item not in SHIPPED
    }
    entries = {key: item for key, item in members.items() if is_an_entry(item)}
    return entries or _select_targets(members, module.__name__.partition(".")[0])


def find_in_submodules(package: ModuleType, import_warnings: list[str]) -> dict[str, Any]:
    """Return each target that the submodules of `package` define, by its shortest address."""
    addresses: dict[Any, str] = {}
    for module in import_submodules(package, import_warnings):
        exports = get_exports(module, import_warnings)
        declared_names = vars(module).get("__all__")
        for name, item in _select_targets(exports, package.__name__).items():
            is_local = _is_defined_in(item, module.__name__)
            # `__all__` only adds re-exports: a class that it omits can still be imported and used.
            if is_local or name in (declared_names or ()):
                addresses.setdefault(item, f"{module.__name__}:{name}")
    bases = {base for item in addresses for base in getattr(item, "__mro__", ())[1:]}
    for base in [item for item in addresses if item in bases]:
        if _BASE_CLASS_NAME.search(f"{base.__module__}.{base.__name__}"):
            import_warnings.append(
                f"{addresses.pop(base)} is a base class, and was checked only through its "
                "subclasses. To check it directly, name it as a target"
            )
    return {address: item for item, address in addresses.items()}


def _select_targets(members: dict[str, Any], package: str) -> dict[str, Any]:
    return {
        key: item
        for key, item in members.items()
        if _is_defined_in(item, package)
        # Probing calls a function, so one that nobody named must say that it only makes something.
        and (isinstance(item, type) or key.startswith(FACTORY_PREFIXES))
        and (
            _is_an_optimizer(item)
            or schedulers.is_a_scheduler(item)
            or averages.is_an_average(item)
        )
    }


def _is_defined_in(item: Any, package: str) -> bool:
    return f"{getattr(item, '__module__', '')}.".startswith(f"{package}.")


def _is_an_optimizer(item: Any) -> bool:
    base = torch.optim.Optimizer
    extends = isinstance(item, type) and issubclass(item, base)
    return extends and item.step is not base.step and not inspect.isabstract(item)


def is_an_entry(item: Any) -> bool:
    return isinstance(item, Entry) or is_pytorch_entry(item)
