import sys

import pytest

from optimcheck.subjects.code.monitoring import record_lines


def branch(condition):
    if condition:
        return 1
    return 2


def record_offsets(condition):
    """Return the lines of `branch` that run, counted from its `def`."""
    with record_lines([branch.__code__], executed := set()):
        branch(condition)
    return {line_number - branch.__code__.co_firstlineno for _, line_number in executed}


def test_each_context_records_the_lines_that_run_in_it():
    assert [record_offsets(c) for c in (True, False, True)] == [{1, 2}, {1, 3}, {1, 2}]


def test_nested_contexts_both_record():
    with record_lines([branch.__code__], outer := set()):
        assert record_offsets(True) == {1, 2}
        branch(False)
    assert len(outer) == 3


def test_an_exception_releases_the_tool_id():
    tools = [sys.monitoring.get_tool(tool_id) for tool_id in range(6)]
    with pytest.raises(ZeroDivisionError), record_lines([branch.__code__], set()):
        branch(1 / 0)
    assert [sys.monitoring.get_tool(tool_id) for tool_id in range(6)] == tools


def test_a_trace_function_still_receives_events():
    events, previous = [], sys.gettrace()
    sys.settrace(lambda frame, event, argument: events.append(frame.f_code))
    try:
        assert record_offsets(True) == {1, 2}
    finally:
        sys.settrace(previous)
    assert branch.__code__ in events
