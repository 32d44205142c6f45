"""torch's process-wide state: set for a run, and put back after a cell."""

import contextlib
import importlib
import logging
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch.optim import Optimizer

from ...scenarios.scenario import Scenario
from ..repairing import repaired
from . import ranks
from .matmul_precision import use_matmul_precision

# The public setter also imports the compiler, to set a flag of its own there.
_set_deterministic = torch._C._set_deterministic_algorithms
_optimizer_module = importlib.import_module("torch.optim.optimizer")
_GLOBAL_HOOKS = (
    _optimizer_module._global_optimizer_pre_hooks,
    _optimizer_module._global_optimizer_post_hooks,
)
_threads_for_large = 1


def _default_device() -> torch.device:
    return torch.empty(0).device


def _flushes_denormals() -> bool:
    return sys.float_info.min / 2 == 0  # the switch is the processor's, so Python obeys it too


_SWITCHES: list[tuple[Callable[[], Any], Callable[[Any], Any]]] = [
    (torch.get_default_dtype, torch.set_default_dtype),
    (
        _default_device,
        lambda device: torch.set_default_device(None if device.type == "cpu" else device),
    ),
    (torch.is_grad_enabled, torch.set_grad_enabled),
    (torch.get_num_threads, torch.set_num_threads),
    (torch.is_anomaly_enabled, torch.set_anomaly_enabled),
    (_flushes_denormals, torch.set_flush_denormal),
]


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """Put back, on leaving, whatever the code under test has switched."""
    values = [get() for get, _ in _SWITCHES]
    hooks = [dict(registry) for registry in _GLOBAL_HOOKS]
    random_states = torch.get_rng_state(), np.random.get_state(), random.getstate()
    deterministic = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    # This fills uninitialised memory with NaN, so that reading it shows on every run.
    _set_deterministic(True, warn_only=True)
    logged_from = logging.root.manager.disable
    silence_logs()
    try:
        # Tolerances allow for TF32 only in a scenario that asks for it.
        with warnings.catch_warnings(), use_matmul_precision("highest"):
            warnings.simplefilter("ignore")
            yield
    finally:
        if logging.root.manager.disable != logged_from:
            logging.disable(logged_from)
        ranks.leave_our_group()
        _set_deterministic(deterministic, warn_only=warn_only)
        for (get, put), value in zip(_SWITCHES, values, strict=True):
            if get() != value:
                put(value)
        for registry, saved in zip(_GLOBAL_HOOKS, hooks, strict=True):
            registry.clear()
            registry.update(saved)
        torch.set_rng_state(random_states[0])
        np.random.set_state(random_states[1])
        random.setstate(random_states[2])


def forget_global_hooks() -> None:
    """Until the `isolated` block that this is in ends."""
    for registry in _GLOBAL_HOOKS:
        registry.clear()


def silence_logs() -> None:
    """The compiler logs each graph break. Switching is slow, as it visits every logger."""
    if logging.root.manager.disable < logging.WARNING:
        logging.disable(logging.WARNING)


def out_of_tree_backend() -> str:
    """The device type that a vendor has registered, or a placeholder."""
    return str(torch._C._get_privateuse1_backend_name())


def graphs_made() -> int:
    """How many graphs the compiler has made in this process."""
    return int(importlib.import_module("torch._dynamo.utils").counters["stats"]["unique_graphs"])


def compiler_obstacle() -> str | None:
    """Why `torch.compile` cannot run at all, as on a Python that is newer than the torch."""
    try:
        with _methods_restored(Optimizer.__subclasses__()):
            torch.compile(lambda: None, backend="eager")
    except RuntimeError as error:
        return f"torch.compile does not run here: {error}"
    return None


def warm_up() -> None:
    """Build a first optimizer. That imports the compiler, which no cell or fork should pay for."""
    torch.optim.SGD([torch.zeros(1)], lr=1)


def skip_profiling() -> None:
    """Every step tells the profiler of itself, which takes a tenth of a run. None is listening."""
    marker: Any = torch.autograd.profiler.record_function
    marker.__enter__, marker.__exit__ = lambda self: self, lambda *_: None


def spare_threads() -> None:
    """Use several threads only for large scenarios. Waking one costs a small step a tenth."""
    global _threads_for_large
    _threads_for_large = torch.get_num_threads()
    torch.set_num_threads(1)


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


@contextlib.contextmanager
def set_for(scenario: Scenario) -> Iterator[None]:
    """Prepare torch for one scenario, and undo that after it."""
    with fresh_for(scenario), switched_for(scenario):
        yield


@contextlib.contextmanager
def fresh_for(scenario: Scenario) -> Iterator[None]:
    """Keep earlier scenarios from reaching this one, and this one from reaching later ones."""
    torch.default_generator.manual_seed(scenario.draws)
    with classes_restored(scenario), repaired(scenario), contextlib.ExitStack() as stack:
        if scenario.mode.compiles:
            torch.compiler.reset()
            # It times its guards for a log, and flushes the processor's caches to do so.
            timing = "torch._dynamo.guards.profile_guard_manager"
            stack.enter_context(mock.patch(timing, lambda *_: 0.0, create=True))
        yield


def classes_restored(scenario: Scenario) -> contextlib.AbstractContextManager[None]:
    every = Optimizer.__subclasses__() if scenario.mode.compiles else []
    return _methods_restored([*every, scenario.entry.optim_cls])


@contextlib.contextmanager
def _methods_restored(classes: list[Any]) -> Iterator[None]:
    """Put back, on leaving, the methods of optimizer classes that torch or a script patches.

    torch wraps a class's `step` in hooks when it restores an optimizer, whose own constructor may
    never have made room for them. In 2.2, compiling strips every class of its hooks.
    """
    methods = [
        (c, name, vars(c).get(name)) for c in classes for name in ("step", "load_state_dict")
    ]
    hooked: dict[Any, bool] = {c.step: getattr(c.step, "hooked", False) for c in classes}
    try:
        yield
    finally:
        for cls, name, method in methods:
            if vars(cls).get(name) is method:
                continue
            if method:
                setattr(cls, name, method)
            else:
                delattr(cls, name)
        for step, was in hooked.items():
            if getattr(step, "hooked", False) != was:
                step.hooked = was


@contextlib.contextmanager
def switched_for(scenario: Scenario) -> Iterator[None]:
    """Set the default dtype, the precision of matrix products and the threads that it asks for."""
    default_dtype = torch.get_default_dtype()
    if default_dtype is not getattr(torch, scenario.default_dtype):
        torch.set_default_dtype(getattr(torch, scenario.default_dtype))
    if threaded := _threads_for_large > 1 and scenario.is_large:
        torch.set_num_threads(_threads_for_large)
    try:
        with (
            stance("force_eager") if _uncompiled(scenario) else contextlib.nullcontext(),
            use_matmul_precision("high") if scenario.tf32 else contextlib.nullcontext(),
        ):
            yield
    finally:
        if threaded:
            torch.set_num_threads(1)
        if torch.get_default_dtype() is not default_dtype:
            torch.set_default_dtype(default_dtype)


def stance(name: str) -> contextlib.AbstractContextManager[Any]:
    """A block in which `torch.compile` behaves so. Before torch 2.6, it cannot be told to."""
    return getattr(torch.compiler, "set_stance", contextlib.nullcontext)(name)


def _uncompiled(scenario: Scenario) -> bool:
    return scenario.entry.uncompiled and not scenario.mode.compiles


def switches_source(scenario: Scenario) -> Iterator[str]:
    if _uncompiled(scenario):
        yield "torch.compiler.set_stance('force_eager')"
    if scenario.default_dtype != "float32":
        yield f"torch.set_default_dtype(torch.{scenario.default_dtype})"
    if scenario.tf32:
        yield "torch.set_float32_matmul_precision('high')"
