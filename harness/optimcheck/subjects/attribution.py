"""Decide whether an exception is optimcheck's own, or belongs to the code under test.

The innermost frame of optimcheck decides. The exception belongs to the subject if that frame
called the subject, called a library on the subject's own objects, or asserted a property.
Any other exception is a bug in optimcheck, and must not become a finding.
"""

import ast
import dis
import functools
import inspect
import linecache
import re
import sys
import traceback
from pathlib import Path
from types import FrameType, TracebackType

from ..core.errors import INTERNAL_ERROR, HarnessError

#: The file name of the generated functions that build and step a scheduler or an average.
FIXTURES_FILE = "<fixtures>"

_HARNESS_MODULE = re.compile(r"(optimcheck(?!\.ports\b)|optim_db|reference_impls)(\.|$)")
#: With these and the standard library, optimcheck computes on its own data.
_LIBRARIES = {"torch", "numpy", "packaging", *sys.stdlib_module_names}
#: The parts of those libraries that optimcheck calls only on the subject's own objects: to step,
#: save, load, copy, differentiate, scale, compile, capture or shard them.
_ACTS_ON_SUBJECT = re.compile(
    r"(copy|copyreg|_?pickle|torch\.(optim|serialization|autograd|amp|cuda\.amp"
    r"|cuda\.graphs|_dynamo|_compile|distributed|utils\._contextlib))(\.|$)"
)
#: In these, an assertion with a message is a property of the subject.
_PROPERTY_PACKAGES = ("optimcheck.checks.", "optimcheck.subjects.events.")
#: The handlers of the torch modes that record or emulate the subject's operators.
_MODE_HANDLERS = ("__torch_function__", "__torch_dispatch__")


def raise_if_internal(error: BaseException) -> None:
    """Raise `HarnessError` if `error` is an unintended exception in optimcheck's own code."""
    if isinstance(error, HarnessError):
        raise error
    if (entry := find_internal_origin(error)) is None:
        return
    code = entry.tb_frame.f_code
    summary = traceback.format_exception_only(error)[0].strip().partition("\n")[0]
    location = f"{Path(code.co_filename).name}:{entry.tb_lineno} in {code.co_name}"
    raise HarnessError(f"{INTERNAL_ERROR}: {summary} ({location})") from error


def find_internal_origin(error: BaseException) -> TracebackType | None:
    """Return the traceback entry in optimcheck that caused `error`; None if the subject did."""
    for entry in reversed(get_traceback_entries(error)):
        frame = entry.tb_frame
        if _HARNESS_MODULE.match(get_module_name(frame)):
            return None if _is_caused_by_subject(error, entry) else entry
        if _is_subject_module(get_module_name(frame)) or frame.f_code.co_filename == FIXTURES_FILE:
            return None
        if _is_subject_object(frame.f_locals.get("self")):  # a method that it inherits
            return None
    return None


def get_traceback_entries(error: BaseException) -> list[TracebackType]:
    """Return the traceback of `error`, without the modes that only forwarded an operator."""
    entries: list[TracebackType] = []
    entry = error.__traceback__
    while entry:
        if not (entries and _forwards_operator(entry)):
            entries.append(entry)
        entry = entry.tb_next
    return entries


def get_module_name(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def get_failed_instruction(entry: TracebackType) -> dis.Instruction:
    instructions = dis.get_instructions(entry.tb_frame.f_code)
    return [instruction for instruction in instructions if instruction.offset <= entry.tb_lasti][-1]


def _is_subject_module(module: str) -> bool:
    is_library = module.partition(".")[0] in _LIBRARIES and not _ACTS_ON_SUBJECT.match(module)
    return bool(module) and not (is_library or _HARNESS_MODULE.match(module))


def _is_subject_object(value: object) -> bool:
    """Return whether `value` is a function, class or instance that the subject's code defines."""
    definition = value if inspect.isroutine(value) or inspect.isclass(value) else type(value)
    return _is_subject_module(getattr(definition, "__module__", None) or "")


def _is_caused_by_subject(error: BaseException, entry: TracebackType) -> bool:
    """Return whether the subject caused `error`, although none of its frames is below `entry`."""
    instruction = get_failed_instruction(entry)
    if instruction.opname == "RAISE_VARARGS":
        states_properties = get_module_name(entry.tb_frame).startswith(_PROPERTY_PACKAGES)
        return states_properties and isinstance(error, AssertionError) and bool(error.args)
    if isinstance(error, AttributeError) and _is_subject_object(error.obj):
        return True  # it lacks a part of its interface, such as `state_dict`
    if (instruction.opname, instruction.argval) == ("STORE_ATTR", "grad"):
        return True  # it changed the dtype, shape or device of its parameter
    # A call has no frame if its arguments do not bind, or if the callee is written in C.
    return _is_subject_object(_get_callee(entry))


def _forwards_operator(entry: TracebackType) -> bool:
    frame = entry.tb_frame
    if frame.f_code.co_name not in _MODE_HANDLERS:
        return False
    is_ours = _HARNESS_MODULE.match(get_module_name(frame))
    return bool(is_ours) and _get_callee(entry) is frame.f_locals["func"]


def _get_callee(entry: TracebackType) -> object:
    """Return what the failed instruction called, if it is a call of a name or a dotted name."""
    frame, instruction = entry.tb_frame, get_failed_instruction(entry)
    if not (instruction.opname.startswith("CALL") and (span := instruction.positions)):
        return None
    for node in ast.walk(_parse_file(frame.f_code.co_filename)):
        if isinstance(node, ast.Call) and (node.end_lineno, node.end_col_offset) == (
            span.end_lineno,
            span.end_col_offset,
        ):
            name = ast.unparse(node.func)
            is_dotted = all(part.isidentifier() for part in name.split("."))
            return eval(name, {**frame.f_globals, **frame.f_locals}) if is_dotted else None
    return None


@functools.lru_cache(16)
def _parse_file(path: str) -> ast.Module:
    return ast.parse("".join(linecache.getlines(path)))
