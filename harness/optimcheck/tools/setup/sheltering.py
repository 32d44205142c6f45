"""Running stand-ins in a process that is in the middle of training, and leaving no trace there."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from optim_db.devices import type_name

from ...core.caches import Caches
from ...subjects.host import torch_state


class Collective(BaseException):
    """A stand-in tried to talk to other ranks. No law may take this for a crash."""


class NoCollectives(TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if "c10d" in func.namespace:
            raise Collective
        return func(*args, **(kwargs or {}))


@contextlib.contextmanager
def sheltered(devices: Iterable[str], alone: bool) -> Iterator[None]:
    """With `alone`, an operator that would wait for another rank raises `Collective`."""
    kinds = {type_name(device) for device in devices}
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch_state.isolated())
        stack.enter_context(Caches.own())
        torch_state.forget_global_hooks()
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        if torch.empty(0).device.type != "cpu":
            stack.enter_context(torch.device("cpu"))
        for kind in kinds | {"cpu"}:
            if kind in ("cpu", "cuda", "xpu"):
                stack.enter_context(torch.autocast(kind, enabled=False))
        for kind in kinds - {"cpu"}:
            every = range(getattr(torch, kind).device_count())
            stack.enter_context(torch.random.fork_rng(every, device_type=kind))
        if kinds <= {"cpu"}:  # it would also seed GPUs, or queue a seed for when they start
            stack.enter_context(
                mock.patch("torch.manual_seed", torch.default_generator.manual_seed)
            )
        if alone:
            stack.enter_context(NoCollectives())  # type: ignore[no-untyped-call]
        yield
