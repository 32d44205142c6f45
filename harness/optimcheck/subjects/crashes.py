"""Reading an exception: whose fault it is, and whether it is a refusal."""

import dis
import errno
import itertools
import linecache
import os
import re
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Any

import torch

from optim_db import OptimizerInfo

from ..core import memory
from ..core.errors import HarnessError, InapplicableCase
from ..scenarios.trace import Cause, Crash
from .attribution import (
    get_module_name,
    get_traceback_entries,
    raise_if_internal,
)
from .subject import Subject, subject_of

_NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))
#: What is raised beneath these is about the optimizer's own state, and so refuses no input.
_ON_ITS_OWN_STATE = re.compile("(load_)?state_dict|__[gs]etstate__|.*__torch_dispatch__")
#: The parts of torch that take only some of what plain tensors do in eager mode.
_LIMITED_PARTS = re.compile(r"torch\.(distributed|_dynamo|_inductor|_functorch|_subclasses|fx)\b")
#: How torch's operators say that they lack a dtype, a layout or a kind of tensor.
_LIMIT = re.compile(
    r"not (yet |currently )?(implemented|support)|doesn't support|unsupported (?!operand)"
    r"|only supports?|sparse|complex|DTensor|tensor subclass|without overflow",
    re.IGNORECASE,
)


def crash_of(error: BaseException, entry: OptimizerInfo, *, new_input: bool) -> Crash:
    """Describe an exception of the optimizer's, or raise `HarnessError` if it is not one.

    `new_input`: the step or event gave it something that it had not yet taken.
    """
    crash, stack = described(error), get_traceback_entries(error)
    if crash.cause in ("memory", "inapplicable"):
        return crash
    owner: Any = error.obj if isinstance(error, AttributeError) else None
    on_itself = owner is entry.optim_cls or type(owner) is entry.optim_cls
    missing_attribute = on_itself and subject_of(entry).owns(get_module_name(stack[-1].tb_frame))
    cause = "accident" if missing_attribute else _cause(error, stack, entry, new_input)
    return replace(crash, cause=cause, missing_attribute=missing_attribute)


def described(error: BaseException) -> Crash:
    """Any exception that is no fault of the harness or the machine. A `raise` is a refusal."""
    if any(words in str(error) for words in _NO_ROOM):  # the compiler wraps its OSError
        raise HarnessError(f"the disk is full: {error}") from error
    if isinstance(error, torch.cuda.OutOfMemoryError):  # of any device
        raise HarnessError(f"the device is out of memory: {error}") from error
    last = get_traceback_entries(error)[-1]
    code = last.tb_frame.f_code
    cause: Cause
    if isinstance(error, InapplicableCase):
        cause = "inapplicable"
    elif memory.ran_out(f"{type(error).__name__}: {error}"):
        cause = "memory"
    else:
        raise_if_internal(error)
        raises = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
        cause = "refusal" if raises else "accident"
    return Crash(
        error=type(error).__name__,
        message=str(error).strip() or _line(last),
        place=f"{Path(code.co_filename).name}:{last.tb_lineno} in {code.co_name}",
        cause=cause,
        undefined_name=isinstance(error, NameError),
    )


def _cause(
    error: BaseException, stack: list[TracebackType], entry: OptimizerInfo, new_input: bool
) -> Cause:
    last, owns = stack[-1], subject_of(entry).owns
    functions = [item.tb_frame.f_code for item in stack]
    building = Subject.build.__code__ in functions
    # The frames from its own last one on, or all if its code was never reached.
    beneath = list(
        itertools.takewhile(lambda item: not owns(get_module_name(item.tb_frame)), reversed(stack))
    )
    if isinstance(error, ImportError):
        return "interface"
    if described(error).refusal and not beneath and not isinstance(error, SystemExit):
        own_state = any(_ON_ITS_OWN_STATE.fullmatch(function.co_name) for function in functions)
        if own_state or not (building or new_input):
            return "accident"
        return "assertion" if _is_an_assert(error, last) and not building else "refusal"
    if any(
        _LIMITED_PARTS.match(get_module_name(item.tb_frame)) for item in beneath
    ) and "gloo" not in str(error):
        return "torch_limit"
    reached = len(beneath) < len(stack)
    if (isinstance(error, NotImplementedError) and reached) or (
        isinstance(error, RuntimeError | TypeError) and _LIMIT.search(str(error))
    ):
        return "torch_limit"
    about_arguments = building and isinstance(error, TypeError | AttributeError | ValueError)
    return "interface" if about_arguments or not reached else "accident"


def _is_an_assert(error: BaseException, last: TracebackType) -> bool:
    return isinstance(error, AssertionError) and not re.search(r"\braise\b", _line(last))


def _line(item: TracebackType) -> str:
    return linecache.getline(item.tb_frame.f_code.co_filename, item.tb_lineno).strip()
