"""Mistakes in a user's entry that show only once its class and its reference are at hand."""

import traceback
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from optim_db import BadInput, OptimizerInfo
from optim_db.names import require_known

from ..core.caches import Caches
from ..core.settings import CHECK_NAMES
from ..inference import short_runs
from ..judging.expectations import free_running
from ..scenarios import transforms
from ..subjects.host.machine import BUILD
from ..subjects.subject import subject_of

_HOW_TO_WRITE_ONE = (
    "it must return (param, state), read state as state.get(name, initial), and use only NumPy "
    "on its arrays: no float(), math or assignment to elements"
)


@Caches.own()
def validated(entry: OptimizerInfo, warnings: list[str]) -> OptimizerInfo:
    """Check an entry, and give it a spread if the error bound cannot follow its reference."""
    try:
        return _validated(entry, warnings)
    except BadInput as error:
        raise BadInput(f"entry {entry.name}, {error}") from error


def _validated(entry: OptimizerInfo, warnings: list[str]) -> OptimizerInfo:
    for field in ("skips", "decorators", "error_inputs"):
        for selector in getattr(entry, field):
            _require(field, "check", selector.checks, CHECK_NAMES)
    # Not an error: an entry that replaces `defaults` keeps the `rejects_nan` of its base.
    if unknown := [str(name) for name in entry.rejects_nan if name not in entry.defaults]:
        warnings.append(
            f"`rejects_nan` of {entry.name} lists {', '.join(unknown)}, which `defaults` lacks, "
            "so that is not checked"
        )

    subject = subject_of(entry)
    if (accepted := subject.accepted_keywords()) is not None:
        own = [subject.key(name) for name in entry.defaults]
        _require("aliases", "keyword", (key for key in own if key not in entry.defaults), accepted)
        _require("defaults", "keyword", own, accepted)
        _require("kwargs", "keyword", subject.arguments({}), accepted)
        # An older torch has no keyword for a kernel that none of its devices has.
        impls = [i for i in entry.impls if any(i.exists_on(d, BUILD) for d in i.devices or ["cpu"])]
        _require("impls", "keyword", (k for impl in impls for k in impl.kwargs), accepted)
    return _with_working_reference(entry, warnings) if entry.reference else entry


def _require(field: str, kind: str, names: Iterable[str], valid: Collection[str]) -> None:
    try:
        require_known(kind, names, valid)
    except BadInput as error:
        raise BadInput(f"field {field}: {error}") from None


def _with_working_reference(entry: OptimizerInfo, warnings: list[str]) -> OptimizerInfo:
    try:
        for index, options in enumerate(entry.configs()):
            list(free_running(short_runs.scenario(entry, options, shapes=None, variant=index)))
    except Exception as error:
        if entry.tolerance == "bound":
            warnings.append(
                f"the tolerance of {entry.name} is a spread, not a bound, as {_place(error)}"
                f'{type(error).__name__}: {error}; avoid that, or write tolerance="spread"'
            )
            return _with_working_reference(replace(entry, tolerance="spread"), warnings)
        raise BadInput(
            f"field reference: {_place(error)}{type(error).__name__}: {error}; {_HOW_TO_WRITE_ONE}"
        ) from error
    if (
        entry.coupling == "element"
        and not subject_of(entry).evaluates_loss
        and _mixes_elements(entry)
    ):
        raise BadInput(
            "field coupling: the reference takes a norm, or mixes elements in another way; "
            'write coupling="tensor"'
        )
    return entry


def _place(error: Exception) -> str:
    """The last line of the user's own that ran."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [Path(__file__).parents[1], Path(np.__file__).parent]
    theirs = [f for f in frames if not any(map(Path(f.filename).is_relative_to, ours))]
    return f"{theirs[-1].filename}:{theirs[-1].lineno} raised " if theirs else ""


def _mixes_elements(entry: OptimizerInfo) -> bool:
    """Whether the reference gives another result for a parameter that is joined to others."""
    pair = short_runs.scenario(entry, entry.configs()[:2][-1])
    alone = transforms.only(pair, ["p0"])
    for joined, single in zip(free_running(pair), free_running(alone), strict=False):
        ours, theirs = np.ravel(single[-1].value), np.ravel(joined[-1].value)
        if not np.allclose(ours, theirs[: ours.size], rtol=1e-9, atol=1e-12, equal_nan=True):
            return True
    return False
