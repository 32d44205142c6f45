"""The known defects that fit a set-up by their records: those that no stand-in can be run into."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import torch

from optim_db.defects import DEFECTS
from optim_db.options import Options

from ...core.cell import Cell
from ...engine.facts import facts_of
from ...subjects.host.machine import BUILD
from .answer import Problem
from .reading import Kind, Part
from .stand_ins import stand_in

#: Facts that a set-up is known not to have, unless it is seen to.
SEEN = (
    "layout", "sparse gradient", "given as a tensor", "set on a group", "default dtype",
    "empty parameter", "lr at first", "capturable", "scheduler",
)  # fmt: skip


def fitting(
    cls: type, facts: Options, parameters: Iterable[str] = (), was_run: bool = True
) -> Iterator[Problem]:
    """A match's facts that `facts` says nothing of belong to the defect's condition."""
    lineage = {c.__name__ for c in cls.__mro__ if c.__module__.startswith("torch.optim")}
    place: Any = SimpleNamespace(**{"impl": None, "dtype": None, "device": "cpu", **facts})
    for defect in DEFECTS:
        left_to_the_run = was_run and not (defect.condition or defect.setup)
        if defect.present_in(BUILD) and not left_to_the_run and cls.__name__ not in defect.spares:
            for match in defect.matches_for(lineage):
                asked = {name: wanted for name, wanted in match.facts.items() if name in facts}
                match = replace(match, checks=(), facts={**asked, **defect.setup})
                if match.selects(place, BUILD) and match.fits(facts):
                    yield Problem.of(defect, parameters)


def of_optimizer(optimizer: Any, cell: Cell, part: Part) -> Iterator[Problem]:
    group, states = optimizer.param_groups[0], optimizer.state.values()
    learnt = [name for name, value in group.items() if getattr(value, "requires_grad", False)]
    mixed = len({kind.sharding is None for kind in part.kinds}) > 1
    shared = {
        **dict.fromkeys(SEEN),
        "impl": cell.implementation.kernels or cell.impl,
        "device": part.device,
        "differentiable": part.in_force.get("differentiable"),
        "learnt": " ".join(learnt),
        "lr at first": 0 if part.at_zero else None,
        "distributed": in_a_process_group(),
        "a string in its state": any(type(x) is str for own in states for x in own.values()),
    }
    for kind, members in part.kinds.items():
        scenario = stand_in(cell, part, [kind], steps=1)
        scenario = replace(scenario, options={**scenario.options, **scenario.groups[0]})
        facts = {**shared, **facts_of(scenario), **_of_sharding(kind, mixed), "dtype": kind.dtype}
        facts["elements"] = max(p.numel() for p in members.values())
        yield from fitting(type(optimizer), facts, members)


def in_a_process_group() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


def _of_sharding(kind: Kind, mixed: bool) -> Options:
    return {
        "sharded": kind.sharding and ("beside a plain tensor" if mixed else kind.sharding),
        "split": kind.sharding in ("split", "an empty shard"),
        "an empty shard": kind.sharding == "an empty shard",
    }
