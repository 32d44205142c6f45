"""Counting what a step would cost on a GPU. It works on any device. Scripts quote these classes."""

import collections
import linecache
import os
import sys
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode


def tensors_in(items: Any) -> list[torch.Tensor]:
    items = items if isinstance(items, list | tuple) else [items]
    flat = (y for x in items for y in (x if isinstance(x, list | tuple) else [x]))
    return [x._values() if x.is_sparse else x for x in flat if isinstance(x, torch.Tensor)]


def calling_line() -> str:
    """The innermost line of the optimizer's own code."""
    frame: Any = sys._getframe(1)
    while frame.f_back:
        module = frame.f_globals.get("__name__", "")
        in_torch = module.partition(".")[0] == "torch" and not module.startswith("torch.optim.")
        if not (in_torch or frame.f_globals is globals()):
            break
        frame = frame.f_back
    path, number = frame.f_code.co_filename, frame.f_lineno
    return f"{path.rpartition(os.sep)[2]}:{number}: {linecache.getline(path, number).strip()}"


def takes_the_fast_path(arguments: Any) -> bool:
    """Whether a GPU runs a foreach operator as one kernel, and not as one for each tensor."""
    lists = [x for x in arguments if isinstance(x, list | tuple) and tensors_in(x)]
    for first, *others in zip(*lists, strict=False):
        dense = not first.is_sparse and torch.empty_like(first).stride() == first.stride()
        alike = all((x.shape, x.stride()) == (first.shape, first.stride()) for x in others)
        if not (dense and alike):
            return False
    return len({tensor.dtype for tensors in lists for tensor in tensors}) == 1


def waits_for_the_device(func: Any, arguments: Any) -> bool:
    """Whether the host needs a value: the result itself, or the size that a mask gives it."""
    if torch.Tag.dynamic_output_shape not in func.tags:
        return torch.Tag.data_dependent_output in func.tags
    masked = any(index.dtype is torch.bool for index in tensors_in(arguments[1:]))
    return masked or not func.__name__.startswith("index")


class Meter(TorchDispatchMode):
    """Counts launches, read-backs and live memory, by the line that causes them.

    On a CPU, a tensor stands for a GPU's if it is made from the parameters or the gradients.
    """

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.on_device: set[StorageWeakRef] = set()
        #: What it saw made, with the bytes and the line.
        self.made: dict[StorageWeakRef, tuple[int, str]] = {}
        self.restart(peaks=False)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # nothing is compiled under it, and torch's guard would slow each operator

    def restart(self, peaks: bool = True) -> None:
        self.peaks = peaks
        self.launches, self.reads = collections.Counter[str](), collections.Counter[str]()
        self.kept = self.peak = self.live()

    def live(self) -> collections.Counter[str]:
        self.made = {storage: it for storage, it in self.made.items() if not storage.expired()}
        by_line = collections.Counter[str]()
        for size, line in self.made.values():
            by_line[line] += size
        return by_line

    def holds(self, tensor: torch.Tensor) -> bool:
        return not tensor.is_cpu or StorageWeakRef(tensor.untyped_storage()) in self.on_device

    def adopt(self, tensors: list[torch.Tensor], line: str | None = None) -> None:
        """Take them for the device's; and for new, if a line made them."""
        for storage in (tensor.untyped_storage() for tensor in tensors):
            if (weak := StorageWeakRef(storage)) not in self.on_device and line:
                self.made[weak] = storage.nbytes(), line
            self.on_device.add(weak)
        if line and self.peaks and (live := self.live()).total() > self.peak.total():
            self.peak = live

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(kind is not torch.Tensor for kind in types):
            return NotImplemented  # a subclass comes back with its plain parts
        result, name = func(*args, **(kwargs or {})), func.__name__
        if func.is_view or not any(map(self.holds, tensors_in(args))):
            return result
        line = calling_line()
        if waits_for_the_device(func, args):
            self.reads[line] += 1
        elif name.startswith("_foreach") and not takes_the_fast_path(args):
            self.launches[line] += len(args[0]) if isinstance(args[0], list) else len(args[1])
        elif "empty" not in name:
            self.launches[line] += 1
        if not name.partition(".")[0].endswith("_"):
            self.adopt(tensors_in(result), line)
        return result


class Placing(TorchFunctionMode):
    """Tells a meter what moves between the host and the device, which a CPU's operators hide.

    `device=p.device` means the device. No device, or the string "cpu", means the host.
    """

    def __init__(self, meter: Meter) -> None:
        self.meter = meter

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, name = func(*args, **(kwargs or {})), getattr(func, "__name__", "")
        place = (kwargs or {}).get("device", args[1] if name == "to" and args[1:] else None)
        if name in ("tolist", "numpy", "cpu") or (name == "to" and type(place) is str):
            if self.meter.holds(args[0]):
                self.meter.reads[calling_line()] += 1
                return torch.tensor(result.tolist()).to(result.dtype) if name == "cpu" else result
        elif isinstance(place, torch.device) and type(result) is torch.Tensor:
            (new,) = tensors_in(result)
            if not self.meter.holds(new) or not (new.is_cpu or tensors_in(args)):
                result = result.clone() if any(result is given for given in args) else result
                self.meter.launches[line := calling_line()] += "empty" not in name
                self.meter.adopt(tensors_in(result), line)
        return result
