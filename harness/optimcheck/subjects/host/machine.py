"""What this machine has: its torch build, and how much of an entry."""

import platform
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch

from optim_db import BadInput, OptimizerInfo
from optim_db.base import Entry
from optim_db.configs import restricted
from optim_db.devices import type_name
from optim_db.releases import reached, version
from reference_impls.signatures import get_signature

BUILD = str(torch.__version__)


def require_numpy() -> None:
    """Refuse a torch that cannot exchange arrays with NumPy, on which every check would crash."""
    try:
        torch.from_numpy(np.zeros(1)).numpy()
    except RuntimeError as error:
        raise BadInput(
            f"torch {BUILD} cannot use NumPy {np.__version__} ({error}). "
            'A torch that was built for NumPy 1 needs: pip install "numpy<2"'
        ) from error


def has_accelerator() -> bool:
    kinds = ("cuda", "xpu", "mtia", torch._C._get_privateuse1_backend_name())
    modules: list[Any] = [torch.backends.mps, *(getattr(torch, kind, None) for kind in kinds)]
    return any(module.is_available() for module in modules if hasattr(module, "is_available"))


def environment(used: list[str]) -> dict[str, Any]:
    return {
        "torch": BUILD,
        "torch_path": str(Path(torch.__file__).parent),
        "numpy": np.__version__,
        "python": platform.python_version(),
        "optimcheck": metadata.version("optimcheck"),
        "cpu_capability": torch.backends.cpu.get_cpu_capability(),
        "devices": {device: _name_of(device) for device in used},
    }


def _name_of(device: str) -> str:
    module = getattr(torch, type_name(device), None)
    if module is None or not hasattr(module, "get_device_name"):
        return device
    return str(module.get_device_name(torch.device(device).index or 0))


def installed[E: Entry](entry: E) -> E | None:
    """The entry as the installed torch has it, or `None` if that is too old for it."""
    if entry.since and not reached(BUILD, entry.since):
        return None
    present = entry.on(BUILD)
    # A nightly may predate what came with the release that it leads to.
    nightly = version(BUILD).is_prerelease
    previous = f"{version(BUILD).major}.{version(BUILD).minor - 1}.99"
    try:
        accepted = get_signature(present.optim_cls).parameters
    except BadInput as error:
        if nightly and entry.since and not reached(previous, entry.since):
            return None
        raise BadInput(f"entry {entry.name}, field target: {error}") from error
    if nightly and isinstance(present, OptimizerInfo) and isinstance(entry, OptimizerInfo):
        older = entry.on(previous).defaults
        defaults = {k: v for k, v in present.defaults.items() if k in accepted or k in older}
        present = replace(present, defaults=defaults, axes=restricted(present.axes, defaults))
    return present
