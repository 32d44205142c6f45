"""Running an optimizer with the repairs of known defects around its methods."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from ..scenarios.scenario import Scenario
from .scripts.quoting import Names


@contextlib.contextmanager
def repaired(scenario: Scenario) -> Iterator[None]:
    """Patch the class for a while. The first repair is the innermost."""
    cls = scenario.entry.optim_cls
    with contextlib.ExitStack() as patches:
        for repair in scenario.repairs:
            method = around(getattr(cls, repair.method), repair.function)
            patches.enter_context(mock.patch.object(cls, repair.method, method))
        yield


def repaired_source(scenario: Scenario, names: Names) -> Iterator[str]:
    if scenario.repairs:
        yield "# These undo known defects of torch, which would hide this fault."
    for repair in scenario.repairs:
        method = f"{names.of(scenario.entry.optim_cls)}.{repair.method}"
        yield f"{method} = {names.quoted(around)}({method}, {names.quoted(repair.function)})"


def around(method: Callable[..., Any], repair: Callable[[Any, Any], None]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        results = [None]
        call = functools.partial(lambda *a: results.append(method(*a, **kwargs)), optimizer, *args)
        repair(optimizer, call)
        return results[-1]

    return wrapper
