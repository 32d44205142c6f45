"""Saving changes nothing, and `torch.load` takes the file with its default settings."""

import copy
import io
import pickle
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch.optim import Optimizer

from optim_db.features import PRESERVE_STATE_DTYPE

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin
from ...scenarios import transforms
from ...subjects.events.save import Save
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.features import has_feature
from ..shared.registry import check


@check(full=("float32", "bfloat16", "complex64"), at_shapes=True)
def saving(cell: Cell) -> Iterator[Case]:
    law = MatchesTwin("never saving", lambda s: transforms.without(s, Save), exact=True)
    for index, options in enumerate(builders.rich(cell)):
        base = builders.build(cell, options, shapes=[(3, 4), (3,)])
        yield Case(f"saved-{index}", transforms.midway(base, Save()), law)
        yield Case(f"loaded-{index}", base, Asserts(loads_with_the_defaults, {"keys": {}}))
    inherits = getattr(cell.entry.optim_cls, "load_state_dict", None) is Optimizer.load_state_dict
    # With no reference, the class is checked for its own sake, and nobody is said to extend it.
    if inherits and cell.entry.reference and cell.is_first_impl and cell.dtype == "float32":
        bare = builders.build(cell, builders.plainest(cell), shapes=[(3, 4)])
        yield Case("extended", bare, Asserts(restores_what_a_subclass_adds, any_options=True))
    # torch leaves the dtype policy of an overridden `load_state_dict` to the override.
    if inherits and cell.dtype == "float32" and has_feature(cell, PRESERVE_STATE_DTYPE):
        rich = builders.build(cell, builders.richest(cell), shapes=[(3, 4)])
        yield Case("dtype-policy", rich, Asserts(check_state_dtype_policy))


def check_state_dtype_policy(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith
) -> None:
    """Load bfloat16 state for a float32 parameter by default, under each policy, and by default."""
    step(optimizer := build(params), closure_for(params))
    saved = copy.deepcopy(optimizer.state_dict())
    state = saved["state"].get(0, {})
    keys = [k for k, t in state.items() if k != "step" and getattr(t, "dtype", 0) == torch.float32]
    assert keys, "[inconclusive] it has no float32 state that loading could cast"
    state.update({key: state[key].bfloat16() for key in keys})

    def load_dtypes() -> tuple[set[torch.dtype | None], bool]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            optimizer.load_state_dict(copy.deepcopy(saved))
        warned = any(issubclass(warning.category, FutureWarning) for warning in caught)
        loaded = optimizer.state.get(params[0], {})
        return {getattr(loaded.get(key), "dtype", None) for key in keys}, warned

    default = load_dtypes()
    for preserve, expected in ((False, torch.float32), (True, torch.bfloat16)):
        with torch.optim.preserve_state_dtype_on_load(preserve):
            dtypes, warned = load_dtypes()
        assert dtypes == {expected}, (
            f"[state_dtype_policy] loading ignores preserve_dtype={preserve}: the state is {dtypes}"
        )
        assert not warned, "[state_dtype_policy] loading warns under an explicit dtype policy"
    assert load_dtypes() == default, "[state_dtype_policy] the dtype policy outlasts its context"
    assert default != ({torch.float32}, False), (
        "[state_dtype_policy] loading casts the state by default without a FutureWarning"
    )


def loads_with_the_defaults(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, keys: dict[str, Any]
) -> None:
    optimizer = build([{"params": params, **keys}] if keys else params)
    for _ in range(2):
        step(optimizer, closure_for(params))
    torch.save(optimizer.state_dict(), file := io.BytesIO())
    try:
        torch.load(io.BytesIO(file.getvalue()))
    except pickle.UnpicklingError as error:
        what = str(error).partition("WeightsUnpickler error: ")[2].partition(" was not")[0]
        raise AssertionError(f"torch.load refuses its checkpoint: {what[:100]}") from None


def restores_what_a_subclass_adds(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith
) -> None:
    step(optimizer := build(params), closure_for(params))
    added = {"count": 3, "history": [0.5, 2], "unset": None, "phase": "warm-up"}
    optimizer.state[params[0]].update(added)
    optimizer.load_state_dict(optimizer.state_dict())
    for key, value in added.items():
        code = "[garbled_string] " if isinstance(value, str) else ""
        assert optimizer.state[params[0]].get(key, "missing") == value, (
            f"{code}loading changes state that is no tensor: {key}"
        )
