"""Changing options between steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from optim_db.options import Options, plain

from ...scenarios.scenario import Event, ReferenceState, Scenario
from ...scenarios.transforms import midway
from ..training import Script, Training


@dataclass(frozen=True)
class SetOptions(Event):
    """Change options in every group, as a scheduler does: a tensor is changed in place."""

    options: Options

    def play(self, training: Training) -> None:
        for group in training.optimizer.param_groups:
            for name, value in self.options.items():
                key = training.subject.key(name)
                group[key] = updated(group.get(key), plain(value))

    def source(self, script: Script) -> Iterator[str]:
        yield "for group in optimizer.param_groups:"
        for name, value in self.options.items():
            key, new = script.subject.key(name), repr(plain(value))
            if script.scenario.has_tensor_options or script.scenario.entry.float32_scalars:
                new = f"{script.names.quoted(updated)}(group.get({key!r}), {new})"
            yield f"    group[{key!r}] = {new}"

    def follow(self, reference: ReferenceState) -> None:
        reference.options = {**reference.options, **self.options}


def updated(old: Any, new: Any) -> Any:
    """The new value, written into the old one if that is a tensor."""
    if isinstance(old, tuple) and isinstance(new, tuple):
        return tuple(map(updated, old, new))
    return old.fill_(new) if torch.is_tensor(old) else new


def with_lr_change(scenario: Scenario) -> Scenario:
    """The scenario with its lr lowered midway, if a group can set that."""
    lr = scenario.options.get("lr")
    if not isinstance(lr, float) or "lr" in scenario.entry.constructor_only:
        return scenario
    return midway(scenario, SetOptions({"lr": round(0.7 * lr, 9)}))


def warmed_up(scenario: Scenario) -> Scenario:
    """The scenario with an lr of 0 on its first steps, as a warm-up has."""
    later = midway(scenario, SetOptions({"lr": scenario.options["lr"]}), **{"lr at first": 0})
    return replace(later, events=(SetOptions({"lr": 0.0}), *later.events))
