"""The devices that this machine has, and what one supports that has no row in the database."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch

from optim_db import DTYPES, BadInput, Impl, OptimizerInfo
from optim_db.devices import DEVICE_TYPES, DeviceType, device_type, type_name
from optim_db.names import require_known

from ..subject import subject_of
from . import torch_state, triton
from .emulation import Kernels
from .machine import BUILD

#: The release from which something that was found by trying is taken to exist.
ALWAYS = "2.0"
#: The devices that this process was asked to use. Empty: all that are present.
_requested: list[str] = []


def count(kind: str) -> int:
    """How many devices of a type there are."""
    if kind == "cpu":
        return 1
    if kind == "mps":
        return int(torch.backends.mps.is_available())
    module = getattr(torch, kind, None)
    return int(module.device_count()) if module and module.is_available() else 0


def prepare_for(asked: Sequence[str]) -> None:
    """Call this before importing any optimizer. A run with no GPU interprets Triton's kernels."""
    _requested[:] = asked
    if all(device == "cpu" for device in asked or filter(count, DEVICE_TYPES)):
        triton.interpret()


@contextlib.contextmanager
def request_devices(requested: Sequence[str]) -> Iterator[None]:
    """Let probing use only the CPU and `requested` in this context; if that is empty, any."""
    previous, _requested[:] = list(_requested), requested
    try:
        yield
    finally:
        _requested[:] = previous


def find_accelerator() -> str | None:
    """Return the first device other than the CPU that this process may use, if there is one."""
    return next((device for device in present(_requested) if device != "cpu"), None)


def get_probing_device(entry: OptimizerInfo) -> str:
    """Return the device for trial runs of `entry`: the CPU, unless it only runs on another."""
    impl = entry.impls[0]
    accelerator = None if impl.exists_on("cpu", BUILD) else find_accelerator()
    return accelerator if accelerator and impl.exists_on(accelerator, BUILD) else "cpu"


def impls_that_run(entry: OptimizerInfo, device: str, dtype: str) -> list[str]:
    impls = entry.impls_on(device, BUILD)
    return [name for name, impl in impls.items() if not triton.obstacle(impl, device, dtype)]


def present(asked: Sequence[str]) -> list[str]:
    """The devices asked for, all of which must be present; or else one of each type that is."""
    # A backend that is not built in registers a module with torch.
    others = (*map(type_name, asked), torch_state.out_of_tree_backend())
    registered = [kind for kind in others if hasattr(getattr(torch, kind, None), "device_count")]
    kinds = dict.fromkeys([*DEVICE_TYPES, *registered])
    for device in asked:
        kind, _, index = device.partition(":")
        require_known("device", [kind], kinds)
        if not (index or "0").isdigit() or int(index or 0) >= count(kind):
            raise BadInput(
                f"device {device!r} is not available: torch {BUILD} sees {count(kind)} of them"
            )
    chosen = list(dict.fromkeys(asked)) or [kind for kind in kinds if count(kind)]
    for device in chosen:
        if type_name(device) not in DEVICE_TYPES:
            DEVICE_TYPES[type_name(device)] = _learnt(device)
    return chosen


def _learnt(device: str) -> DeviceType:
    if fault := fault_of(device):
        raise BadInput(f"device {device!r} does not work: {fault}")

    def adam(scaler: Any = None, **options: bool) -> str:
        p = torch.ones(2, device=device, requires_grad=True)
        p.grad, optimizer = torch.ones_like(p), torch.optim.Adam([p], **options)  # type: ignore[arg-type]
        with Kernels() as seen:
            if scaler:
                scaler.scale(p.sum())
                scaler.step(optimizer)
            else:
                optimizer.step()
        return str(seen.ran)

    def has(dtype: str) -> bool:
        return _works(lambda: (torch.ones(2, dtype=getattr(torch, dtype), device=device) * 2).cpu())

    scales = _works(lambda: adam(torch.amp.GradScaler(type_name(device))))
    # If it cannot even step, its cells will say why.
    by_default = _works(adam) and adam() == "foreach"
    return DeviceType(
        dtypes=tuple(filter(has, DTYPES)),
        foreach_by_default_since=ALWAYS if by_default else None,
        grad_scaler_since=ALWAYS if scales else None,
        capturable=_works(lambda: adam(capturable=True)),
        chunked_kernels=True,
        learnt=True,
    )


def _works(attempt: Callable[[], Any]) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            attempt()
    except Exception:
        return False
    return True


def with_impls_of(entry: OptimizerInfo, device: str) -> OptimizerInfo:
    """The entry, with the implementations that trying finds on a device which it does not name."""

    def tried(impl: Impl) -> Impl:
        if impl.exists_on(device, BUILD) or not _has_kernel(entry, impl, device):
            return impl
        return replace(impl, devices={**(impl.devices or {}), type_name(device): ALWAYS})

    learnt = device_type(device).learnt
    return replace(entry, impls=list(map(tried, entry.impls))) if learnt else entry


def _has_kernel(entry: OptimizerInfo, impl: Impl, device: str) -> bool:
    """Whether an implementation is there. One that is there and crashes is for the checks."""
    if not any(impl.exists_on(other, BUILD) for other in impl.devices or ()):
        return False  # this torch has it nowhere
    subject, p = subject_of(entry), torch.ones(2, 2, device=device, requires_grad=True)
    p.grad = torch.ones_like(p)
    try:
        subject.step(subject.build([p], impl.kwargs, device), lambda: None)
    except Exception as error:
        return not (isinstance(error, NotImplementedError) or "supported devices" in str(error))
    return True


def spare_memory(device: str, limit: float) -> float:
    """The bytes that one case may take: on a GPU, half of what is free, shared among workers."""
    module = getattr(torch, type_name(device))
    if not hasattr(module, "mem_get_info"):
        return limit  # it is the host's memory, or is taken to be no larger
    free = module.mem_get_info(torch.device(device).index or 0)[0]
    return float(free / 2 / int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))


def fault_of(device: str) -> str | None:
    """What a trivial operation on a device raises, as all do after an illegal memory access."""
    if type_name(device) == "cpu":
        return None
    try:
        torch.ones(1, device=device).add(1).item()
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        return f"{type(error).__name__}: {first_line}"
    return None
