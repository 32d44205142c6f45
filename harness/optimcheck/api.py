"""The three entry points for Python."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import pytest

from optim_db import BadInput, Entry
from reference_impls.signatures import get_signature

from .core.settings import Settings
from .engine.execution import run_cell
from .engine.planning import plan
from .engine.targets import targets_of
from .plugin import items
from .results.records import Result
from .subjects.host.devices import request_devices

#: An entry, a class, or a function that returns a scheduler.
Checkable = Entry | Callable[..., Any]
Optimizers = Iterable[Checkable]

_ARGUMENTS = ("optim_info", "impl", "dtype", "device")


def check_optimizer(
    optimizer: Checkable,
    *,
    checks: Sequence[str] = (),
    impls: Sequence[str] = (),
    dtypes: Sequence[str] = (),
    devices: Sequence[str] = (),
    profile: str = "gate",
    seed: int = 0,
    known_defects: bool = True,
) -> list[Result]:
    """Run the checks on an entry or a class, and return a record for each cell.

    A fault raises nothing: look at each record's `verdict` and `findings`.
    """
    settings = Settings(
        checks=checks,
        impls=impls,
        dtypes=dtypes,
        devices=devices,
        profile=profile,
        seed=seed,
        known_defects=known_defects,
    )
    with request_devices(settings.devices):
        planned = plan(targets_of([optimizer]), settings)
    try:
        return [*map(run_cell, planned.cells), *planned.skipped]
    finally:
        planned.caches.clear()


def parametrize_with_checks[Test: Callable[..., Any]](
    optimizers: Optimizers, *, checks: Sequence[str] = ()
) -> Callable[[Test], Test]:
    """Make one pytest item for each cell::

    @parametrize_with_checks([MY_ENTRY])
    def test_optimizer(optimizer, check):
        check(optimizer)
    """
    targets = targets_of(optimizers)

    def decorate(test: Test) -> Test:
        names = [name for name in get_signature(test).parameters if name != "self"][:2]
        if len(names) < 2:
            raise BadInput(f"{test.__name__} must take two arguments: (optimizer, check)")

        def generate(metafunc: pytest.Metafunc, settings: Settings) -> None:
            cells = plan(targets, replace(settings, checks=checks)).cells
            items.check_baseline(metafunc.config, targets)
            if not cells:
                raise BadInput(f"no check applies to what {test.__name__} was given")
            metafunc.parametrize(names, [items.for_cell(cell, metafunc.config) for cell in cells])

        marked: Test = items.generated_by(generate)(test)
        return marked

    return decorate


def optims[Test: Callable[..., Any]](
    optimizers: Optimizers, *, dtypes: Sequence[Any] = ("float32",)
) -> Callable[[Test], Test]:
    """Run a test of your own on each optimizer.

    The test takes `optim_info`, and any of `impl`, `dtype` and `device`. It runs for every
    combination of those that the optimizer supports, with the entry's skips and decorators.
    """
    targets = targets_of(optimizers)
    names = [str(dtype).removeprefix("torch.") for dtype in dtypes]

    def generate(metafunc: pytest.Metafunc, settings: Settings) -> None:
        wanted = [name for name in _ARGUMENTS if name in metafunc.fixturenames]
        if "optim_info" not in wanted:
            raise BadInput(f"{metafunc.function.__name__} must take the argument optim_info")
        params = items.for_own_test(targets, replace(settings, dtypes=names), wanted)
        metafunc.parametrize(wanted, params)

    return items.generated_by(generate)
