"""Observe which lines run, with `sys.monitoring`. The observed code is not changed."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from types import CodeType

from ...core.errors import HarnessError

#: A file name and a line number.
type Line = tuple[str, int]

#: 3 and 4 are unassigned. The others are reserved for an optimizer, a profiler and a debugger,
#: and 1, which coverage.py needs, is never taken.
_TOOL_IDS = (3, 4, 5, 2, 0)


def iter_code_objects(code: CodeType) -> Iterator[CodeType]:
    """Yield `code`, and the code objects of the functions and generators nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from iter_code_objects(constant)


@contextlib.contextmanager
def monitor_lines(
    code_objects: Iterable[CodeType],
    on_line: Callable[[CodeType, int], object],
    on_return: Callable[[CodeType, int, object], object] | None = None,
) -> Iterator[None]:
    """Call `on_line` before each line, and `on_return` before each return, of `code_objects`.

    Nested code objects are included. A callback that returns `sys.monitoring.DISABLE` is not
    called again for that location until the context exits.
    """
    monitoring = sys.monitoring
    tool_id = next((index for index in _TOOL_IDS if monitoring.get_tool(index) is None), None)
    if tool_id is None:
        raise HarnessError("optimcheck cannot measure coverage: no sys.monitoring tool id is free")
    callbacks = {monitoring.events.LINE: on_line, monitoring.events.PY_RETURN: on_return}
    events = sum(event for event, callback in callbacks.items() if callback)
    monitored = [nested for code in code_objects for nested in iter_code_objects(code)]
    monitoring.use_tool_id(tool_id, "optimcheck")
    try:
        for event, callback in callbacks.items():
            monitoring.register_callback(tool_id, event, callback)
        for code in monitored:
            monitoring.set_local_events(tool_id, code, events)
        yield
    finally:
        for code in monitored:
            monitoring.set_local_events(tool_id, code, monitoring.events.NO_EVENTS)
        monitoring.free_tool_id(tool_id)


def record_lines(
    code_objects: Iterable[CodeType], executed: set[Line]
) -> contextlib.AbstractContextManager[None]:
    """Return a context that adds each line of `code_objects` that runs in it to `executed`."""

    def record_line(code: CodeType, line_number: int) -> object:
        executed.add((code.co_filename, line_number))
        return sys.monitoring.DISABLE

    return monitor_lines(code_objects, record_line)
