"""The public attributes of a module, including those that it imports on first access."""

import importlib
import warnings
from types import ModuleType
from typing import Any

from optim_db import BadInput
from optim_db.loading import get_attribute


def get_exports(module: ModuleType, import_warnings: list[str]) -> dict[str, Any]:
    """Return the public attributes of `module` by name, in the order of their definition.

    This resolves `lazy` imports, and the names in `__all__` or `__dir__` that a module-level
    `__getattr__` provides. See `report_import_failure` for those that cannot be imported.
    """
    # Some packages put values in `__all__`, such as a class or the version, in place of names.
    listed = vars(module).get("__all__") or ()
    declared_names = [name for name in listed if isinstance(name, str) and name.isidentifier()]
    exports = {}
    for name in dict.fromkeys([*vars(module), *declared_names, *dir(module)]):
        if name.startswith("_"):
            continue
        try:
            with warnings.catch_warnings(action="ignore"):  # a deprecated alias warns on access
                value = get_attribute(module, name)
            if value is None and name not in vars(module):
                value = _import_submodule(module, name)
            exports[name] = value
        except BadInput as error:
            if not declared_names or name in declared_names:
                report_import_failure(f"{module.__name__}:{name}", error, import_warnings)
    return exports


def _import_submodule(module: ModuleType, name: str) -> ModuleType:
    """`__all__` may list a submodule that its package has not imported."""
    qualified_name = f"{module.__name__}.{name}"
    try:
        return importlib.import_module(qualified_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == qualified_name:
            raise BadInput(f"{module.__name__} lists {name}, but does not define it") from None
        raise BadInput(f"cannot import {qualified_name}: {error}") from error


def report_import_failure(address: str, error: BadInput, import_warnings: list[str]) -> None:
    """Raise `error` if the package at `address` has a bug. Otherwise add a warning.

    An import may fail in a correct package, for lack of an optional dependency or of a device.
    """
    cause = error.__cause__
    package = address.partition(":")[0].partition(".")[0]
    missing_parts = (cause.name or "").split(".") if isinstance(cause, ImportError) else [""]
    # A private module, such as `_C`, may be an optional extension that was not built.
    is_internal_import = missing_parts[0] == package and not missing_parts[-1].startswith("_")
    if is_internal_import or isinstance(cause, SyntaxError | NameError):
        raise BadInput(str(error)) from cause  # never `Absent`, which --as-base ignores
    import_warnings.append(f"{address} was not checked: {error}")
