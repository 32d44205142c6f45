"""Going on from a checkpoint, or from a copy of the optimizer."""

import contextlib
import copy
import pickle
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import torch
from torch.optim import Optimizer

from optim_db.options import Options

from ...core.errors import InapplicableCase
from ...scenarios.scenario import Event, Scenario
from ...scenarios.transforms import midway
from ..data import layouts, tensors
from ..data.parameters import as_parameters, as_parameters_source
from ..scripts.quoting import indented
from ..training import Script, Training

Way = Literal["file", "state_dict", "deepcopy", "pickling"]
#: The ways that copy the whole optimizer, each as a function and as an expression.
_COPIES: dict[Way, tuple[Any, str]] = {
    "deepcopy": (copy.deepcopy, "copy.deepcopy(optimizer)"),
    "pickling": (
        lambda old: pickle.loads(pickle.dumps(old)),
        "pickle.loads(pickle.dumps(optimizer))",
    ),
}


@dataclass(frozen=True)
class Resume(Event):
    """Go on with a restored optimizer, which may differ in implementation, layout and so on."""

    via: Way
    _: KW_ONLY
    impl: str | None = None
    layout: str | None = None
    device: str | None = None
    #: A wider one, so that the tolerance of the narrower still holds.
    dtype: str | None = None
    #: The checkpoint is an old one: it lacks these group keys, and holds scalars as numbers.
    lacking: tuple[str, ...] = ()
    #: Load under `torch.optim.preserve_state_dtype_on_load`.
    preserve_dtypes: bool = False
    transparent = True

    def play(self, training: Training) -> None:
        with training.on_device():
            if self.via in _COPIES:
                self._copy(training)
            else:
                self._load(training)

    def source(self, script: Script) -> list[str]:
        lines = self._copy_source(script) if self.via in _COPIES else self._load_source(script)
        return script.on_device(lines)

    def _copy(self, training: Training) -> None:
        if len(_list_parameters(training.optimizer)) != len(training.params):
            raise InapplicableCase("its groups do not hold its parameters, so a copy has none")
        training.optimizer = _COPIES[self.via][0](training.optimizer)
        copies = _list_parameters(training.optimizer)
        assert len(copies) == len(training.params), "a copy has another number of parameters"
        training.params = copies

    def _copy_source(self, script: Script) -> Iterator[str]:
        yield f"optimizer = {_COPIES[self.via][1]}"
        yield f"{script.params} = [p for group in optimizer.param_groups for p in group['params']]"

    def _load(self, training: Training) -> None:
        old, originals = training.optimizer, training.params
        switches = self._switches(training.scenario)
        for group in old.param_groups:
            group.update(switches)
        copies = [p.detach().to(self.device or p.device, copy=True) for p in originals]
        copies = [t.to(getattr(torch, self.dtype)) if self.dtype else t for t in copies]
        copies = [tensors.laid_out(tensor, self.layout) for tensor in copies]
        training.params = as_parameters(training.scenario, copies)
        training.rebuild(**switches)
        if self.lacking:
            make_old(old, self.lacking)
        with contextlib.ExitStack() as stack:
            if self.preserve_dtypes:
                stack.enter_context(torch.optim.preserve_state_dtype_on_load())
            training.subject.transfer(old, training.optimizer, through_file=self.via == "file")
        if self.via == "state_dict":  # the old one lives on, and must leave the new one alone
            training.step_with(old, training.closure_for(originals))

    def _load_source(self, script: Script) -> Iterator[str]:
        yield f"old, originals = optimizer, {script.params}"
        if switches := self._switches(script.scenario):
            yield from ("for group in old.param_groups:", f"    group.update({switches!r})")
        copied = (
            f"p.detach().to({self.device!r}, copy=True)" if self.device else "p.detach().clone()"
        )
        if self.dtype:
            copied += f".to(torch.{self.dtype})"
        if self.layout:
            copied = f"{script.names.quoted(getattr(layouts, self.layout))}({copied}).detach()"
        copies = f"[{copied} for p in originals]"
        yield from as_parameters_source(script.scenario, copies, script.names)
        yield from script.rebuild(**switches)
        if self.lacking:
            yield f"{script.names.quoted(make_old)}(old, {self.lacking!r})"
        transfer = script.subject.transfer_source("old", "optimizer", self.via == "file")
        if self.preserve_dtypes:
            yield "with torch.optim.preserve_state_dtype_on_load():"
        yield from indented(transfer) if self.preserve_dtypes else transfer
        if self.via == "state_dict":
            yield f"copies, {script.params} = {script.params}, originals"
            yield from script.step(script.spare_step, "old")
            yield f"{script.params} = copies"

    def _switches(self, scenario: Scenario) -> dict[str, Any]:
        """The keywords that change the implementation. A checkpoint carries the old ones."""
        entry = scenario.entry
        unset = {
            key: None for impl in scenario.impls if self.impl for key in entry.impl(impl).kwargs
        }
        return {**unset, **entry.impl(self.impl).kwargs}

    @property
    def facts(self) -> Options:
        way: str = "an old file" if self.lacking else self.via
        way = "preserve_state_dtype_on_load" if self.preserve_dtypes else way
        return {"resumed by": ", to ".join([way, *self.moves_to.values()])}

    @property
    def moves_to(self) -> Options:
        names = "impl", "layout", "device", "dtype"
        return {name: value for name in names if (value := getattr(self, name))}


def make_old(optimizer: Optimizer, lacking: tuple[str, ...]) -> None:
    """Make it what an old release would have saved: without these keys, and with plain numbers."""
    for group in optimizer.param_groups:
        for key in group.keys() & lacking:
            del group[key]
    for state in (state for p, state in optimizer.state.items() if torch.is_tensor(p)):
        state.update({k: t.item() for k, t in state.items() if torch.is_tensor(t) and not t.ndim})


def from_old_checkpoint(scenario: Scenario) -> Scenario:
    """The scenario resumed midway from a checkpoint that lacks the options which are off."""
    lacking = tuple(key for key in scenario.entry.newer_keys if not scenario.kwargs.get(key))
    return midway(scenario, Resume("file", lacking=lacking))


def _list_parameters(optimizer: Any) -> list[Any]:
    return [p for group in optimizer.param_groups for p in group["params"]]
