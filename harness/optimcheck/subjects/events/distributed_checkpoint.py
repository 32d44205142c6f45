"""Reading, saving and loading through `torch.distributed.checkpoint`.

Scripts quote these functions. The parameters must be `nn.Parameter`s.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from optim_db import OptimizerInfo
from optim_db.options import Options

from ...scenarios.scenario import Event
from ..training import Script, Training
from .call import Call


def read_state(optimizer: Any, params: list[Any], flatten: bool = False) -> dict[str, Any]:
    from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict

    options = StateDictOptions(flatten_optimizer_state_dict=flatten)
    model, optim = get_state_dict(torch.nn.ParameterList(params), optimizer, options=options)
    return {"model_state_dict": model, "optim_state_dict": optim}


def set_state(optimizer: Any, params: list[Any], state: Any, flatten: bool = False) -> None:
    from torch.distributed.checkpoint.state_dict import StateDictOptions, set_state_dict

    options = StateDictOptions(flatten_optimizer_state_dict=flatten)
    set_state_dict(torch.nn.ParameterList(params), optimizer, **state, options=options)


def hand_over(params: list[Any], old: Any, new: Any, flatten: bool, keep_gradients: bool) -> None:
    torch.save(read_state(old, params, flatten), file := io.BytesIO())
    for p in params:
        p.grad = p.grad if keep_gradients else None
    set_state(new, params, torch.load(io.BytesIO(file.getvalue()), weights_only=False), flatten)


def save_files(optimizer: Any, params: list[Any]) -> None:
    from torch.distributed.checkpoint import save

    save(read_state(optimizer, params), checkpoint_id="checkpoint")


def load_files(optimizer: Any, params: list[Any]) -> None:
    from torch.distributed.checkpoint import load

    load(state := read_state(optimizer, params), checkpoint_id="checkpoint")
    set_state(optimizer, params, state)


@dataclass(frozen=True)
class ReadState(Call):
    transparent = True

    def call(self, entry: OptimizerInfo) -> tuple[Any, ...]:
        return (read_state,)


@dataclass(frozen=True)
class HandOver(Event):
    """Go on with a new optimizer, which gets the old one's state."""

    flatten: bool
    keep_gradients: bool
    transparent = True

    def play(self, training: Training) -> None:
        old = training.optimizer
        training.rebuild()
        hand_over(training.params, old, training.optimizer, self.flatten, self.keep_gradients)

    def source(self, script: Script) -> Iterator[str]:
        yield from ("old = optimizer", *script.rebuild())
        how = f"flatten={self.flatten}, keep_gradients={self.keep_gradients}"
        yield f"{script.names.quoted(hand_over)}({script.params}, old, optimizer, {how})"


@dataclass(frozen=True)
class SaveFiles(Call):
    transparent = True

    def call(self, entry: OptimizerInfo) -> tuple[Any, ...]:
        return (save_files,)


@dataclass(frozen=True)
class RestartFromFiles(Call):
    """New ranks, perhaps more or fewer, go on from what `SaveFiles` wrote."""

    ranks: int
    transparent = True

    def call(self, entry: OptimizerInfo) -> tuple[Any, ...]:
        return (load_files,)

    @property
    def moves_to(self) -> Options:
        return {"mesh": (self.ranks,)}
