"""Caches that belong to a run, and are freed with it."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, cast


class Caches:
    """One cache for each function that is marked `per_run`."""

    def __init__(self) -> None:
        self._cached: dict[Callable[..., Any], Callable[..., Any]] = {}

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)

    @classmethod
    @contextlib.contextmanager
    def own(cls) -> Iterator[None]:
        """New caches for a block, or for each call of a function that this decorates."""
        with cls().active():
            yield

    def forget(self, function: Callable[..., Any]) -> None:
        self._cached.pop(function, None)

    def clear(self, but: Callable[..., Any] | None = None) -> None:
        """Free everything now. That ends any processes which were kept for the run."""
        self._cached = {function: it for function, it in self._cached.items() if function is but}


_active: ContextVar[Caches | None] = ContextVar("caches", default=None)


def per_run[Function: Callable[..., Any]](size: int) -> Callable[[Function], Function]:
    """Keep a function's latest results in the active caches. Outside a run, nothing is kept."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def cached(*arguments: Any) -> Any:
            if (caches := _active.get()) is None:
                return function(*arguments)
            if cached not in caches._cached:
                caches._cached[cached] = functools.lru_cache(size)(function)
            return caches._cached[cached](*arguments)

        return cast(Function, cached)

    return decorate
