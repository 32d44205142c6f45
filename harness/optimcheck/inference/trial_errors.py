"""Classifying the exception of a scheduler or an average that fails its first trial run."""

import dis
import inspect
import re
import traceback
from collections.abc import Collection
from dataclasses import replace

from optim_db import Entry, Skip

from ..core import memory
from ..core.settings import TOPICS
from ..subjects.attribution import find_internal_origin
from ..subjects.code.signature import parameters_of
from ..subjects.crashes import described
from ..subjects.routine import Routine
from .guesses import is_number

#: Messages about the machine, or about an argument of the wrong type, and not about the code.
_UNMET_REQUIREMENT = re.compile(
    r"cuda|driver|gpu|process group|NoneType|'(SGD|Module|generator)' (object|has)", re.IGNORECASE
)
#: The exceptions with which code conventionally rejects an argument or its environment.
_REJECTION_TYPES = (
    ValueError, TypeError, AssertionError, NotImplementedError, LookupError, AttributeError, OSError
)  # fmt: skip
_STATES_REQUIREMENT = re.compile(
    r"must|should|need|requir|expect(s|ed)\b|only|support|please|first|before|missing|invalid"
    r"|initiali[sz]ed|not (been|set|found)",
    re.IGNORECASE,
)


def is_defect(trial: Routine, guessed_options: Collection[str] = ()) -> bool:
    """Return whether `trial` fails through a bug in its subject, and not for lack of an input.

    `guessed_options` are those that were given a value although their meaning is unknown.
    """
    try:
        trial.play()
    except (Exception, SystemExit) as error:
        is_about_memory = memory.ran_out(f"{type(error).__name__}: {error}")
        if is_about_memory or isinstance(error, ImportError) or not _is_from_subject(error, trial):
            return False
        if described(error).refusal:
            rejects_input = guessed_options or _may_reject_input(error, trial)
            return not rejects_input or _rejects_own_default(error, trial)
        if isinstance(error, NameError):
            return True
        if isinstance(error, AttributeError) and type(error.obj) is trial.entry.optim_cls:
            return not _is_assigned_elsewhere(error)
        # A missing key is one that the caller must add to each group, or register beforehand.
        needs_key = isinstance(error, KeyError) and error.args != ("initial_lr",)
        return not (guessed_options or needs_key or _is_about_arguments(error, trial))
    return False


def restrict_to_check[E: Entry](entry: E, check: str, reason: str) -> E:
    """Return `entry` with every check skipped but `check`, which reports the defect once."""
    skipped_checks = [name for name in TOPICS[entry.kind] if name != check]
    return replace(entry, skips=[Skip(reason, checks=skipped_checks)])


def _is_from_subject(error: BaseException, trial: Routine) -> bool:
    """Return whether the traceback enters the subject's package, and does not return to ours."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    packages = [str(frame.f_globals.get("__name__")).partition(".")[0] for frame in frames]
    owners = (trial.entry.optim_cls, *trial.entry.lineage)
    subject_packages = {owner.__module__.partition(".")[0] for owner in owners} - {"torch"}
    return not (find_internal_origin(error) or subject_packages.isdisjoint(packages))


def _may_reject_input(error: BaseException, trial: Routine) -> bool:
    """Return whether the type or the message of a raised `error` asks for another input."""
    words = re.findall(r"\w+", str(error))
    return (
        isinstance(error, _REJECTION_TYPES)
        or not parameters_of(trial.entry.optim_cls).keys().isdisjoint(words)
        or _STATES_REQUIREMENT.search(str(error)) is not None
        or _is_about_arguments(error, trial)
    )


def _rejects_own_default(error: BaseException, trial: Routine) -> bool:
    parameters = parameters_of(trial.entry.optim_cls)
    names = parameters.keys() & re.findall(r"\w+", str(error))
    # A default may be valid in itself, and conflict with a value that the trial passed.
    passes_numbers = any(map(is_number, trial.options.values()))
    # A default of 0 or less is a placeholder for a value that must be given.
    defaults = [parameters[name].default for name in names]
    return bool(names) and not passes_numbers and all(is_number(x) and x > 0 for x in defaults)


def _is_about_arguments(error: BaseException, trial: Routine) -> bool:
    """Return whether the message blames the machine, or the type of a value in `trial`."""
    type_names = {type(value).__name__ for value in trial.options.values()}
    names_type = isinstance(error, TypeError | AttributeError) and any(
        f"'{name}' object" in str(error) for name in type_names
    )
    return names_type or _UNMET_REQUIREMENT.search(str(error)) is not None


def _is_assigned_elsewhere(error: AttributeError) -> bool:
    """Return whether a set-up method that the trial never called assigns the missing attribute."""
    running = {frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)}
    methods = inspect.getmembers_static(type(error.obj), inspect.isfunction)
    return any(
        instruction.opname == "STORE_ATTR" and instruction.argval == error.name
        for name, method in methods
        if name not in ("__init__", "__setstate__", "load_state_dict")
        and inspect.unwrap(method).__code__ not in running
        for instruction in dis.get_instructions(inspect.unwrap(method))
    )
