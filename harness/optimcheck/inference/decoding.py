"""Reading quantised state, by comparing it with the reference's."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from optim_db import OptimizerInfo, blockwise, configs

from ..judging.expectations import free_running
from ..scenarios.scenario import Array
from ..scenarios.trace import PARAM
from ..subjects.data import tensors
from ..subjects.data.compression import holds_codes
from . import short_runs

#: A decoding that is further than this from the reference's state is not that state.
COARSEST = 0.25
#: A table for codes of one byte.
CODES = 256


def with_decoders(entry: OptimizerInfo, notes: list[str]) -> OptimizerInfo:
    """For an entry with a reference: say how its state decodes, and how much that loses."""
    if not entry.quantised:
        return entry
    richest = configs.richest(entry.levels)
    trial = short_runs.scenario(entry, richest, shapes=entry.shapes[:1], steps=1)
    state, errors = short_runs.live_state(trial), [0.0]
    decode: dict[str, Callable[..., Any]] = {}
    for _, key, expected, *_ in next(iter(free_running(trial))):
        if key == PARAM or not holds_codes(state.get(key)):
            continue
        error, decoder = min(_decodings(state, key, expected), key=lambda pair: pair[0])
        if not error < COARSEST:
            notes.append(f"not checked: quantised {key!r} after the first step; say how it decodes")
            names = {name: None for name, theirs in entry.state_names.items() if theirs == key}
            unread = {**entry.state_names, **(names or {key: None})}
            entry = replace(entry, state_names=unread, scratch_state=[*entry.scratch_state, key])
            continue
        errors.append(error)
        decode |= {key: decoder} if decoder else {}
    # Twice the largest error of thousands is the widest gap between two codes.
    resolution = 2.0 ** math.ceil(math.log2(2 * max(errors))) if max(errors) else None
    assert entry.quantised
    small = short_runs.live_state(short_runs.scenario(entry, richest))
    return replace(
        entry,
        quantised=replace(entry.quantised, resolution=resolution, decode=decode),
        scratch_state=sorted({*entry.scratch_state, *(state.keys() - small.keys())}),
    )


def _decodings(
    state: Mapping[str, Any], key: str, expected: Array
) -> Iterator[tuple[float, Callable[..., Any] | None]]:
    """Each way to read the codes, with its largest error as a share of the largest element."""

    def error(values: Any) -> float:
        got = np.ravel(tensors.array(values))
        if got.size != expected.size:
            return math.inf
        return float(
            np.nan_to_num(abs(got - expected.ravel()).max() / abs(expected).max(), nan=math.inf)
        )

    codes = state[key]
    yield error(codes), None
    if codes.dtype is torch.uint8:
        vectors = [k for k, t in state.items() if torch.is_tensor(t) and t.ndim == 1 and t.numel()]
        for table, scales in itertools.permutations(vectors, 2):
            if len(state[table]) == CODES:
                decoder = functools.partial(blockwise, table=table, scales=scales)
                yield error(decoder(codes, state)), decoder
