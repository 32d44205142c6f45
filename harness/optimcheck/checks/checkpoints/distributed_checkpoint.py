"""Reading state through `torch.distributed.checkpoint` changes nothing, and loading it resumes."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace

from ...core.cell import Cell
from ...judging.laws import Case, MatchesUnsharded, Skipped
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.events.distributed_checkpoint import HandOver, ReadState
from ...subjects.host import ranks, torch_state
from ...subjects.kinds.module import NN_PARAMETERS
from ...subjects.training import Training
from ..shared import builders, oracles
from ..shared.registry import check, unusual_steps


def not_available(cell: Cell) -> str | None:
    return ranks.obstacle("cpu")


@check(full=("float32",), unless=[not_available, unusual_steps], per_impl=False)
def distributed_checkpoint(cell: Cell) -> Iterator[Case]:
    return (replace(case, optional=not cell.entry.dtensors) for case in _cases(cell))


def _cases(cell: Cell) -> Iterator[Case]:
    base = builders.build(cell, builders.richest(cell), shapes=[(3, 4), (3,)], kind=NN_PARAMETERS)
    law = MatchesUnsharded("never stopping")
    unstepped = replace(base, events=(ReadState(), *base.events))
    yield Case(
        "read-unstepped", transforms.with_tags(unstepped, {"state read": "before any step"}), law
    )
    yield Case("read", transforms.midway(base, ReadState(), **{"state read": "midway"}), law)

    _, plainly = oracles.run_and_resumed(cell, "", base, (len(base.steps) + 1) // 2)
    resumes = not plainly.law.judge(plainly.scenario).faults
    early = {"part of its state before a step": True} if resumes and _starts_in_part(base) else {}
    for flatten, gradients in itertools.product((False, True), repeat=2):
        tags = {
            "resumed by": "set_state_dict",
            "flattened": flatten,
            "gradients present": gradients,
            **early,
        }
        yield Case(
            f"{'flattened' if flatten else 'nested'}{'-with-gradients' if gradients else ''}",
            transforms.midway(base, HandOver(flatten, gradients), **tags),
            law
            if resumes
            else Skipped("it does not resume from a plain file either; see `resume`"),
        )


def _starts_in_part(scenario: Scenario) -> bool:
    """Whether a new optimizer has some state, and its steps make more."""
    training = Training(scenario)

    def keys() -> list[set[str]]:
        return [set(training.optimizer.state.get(p, ())) for p in training.params]

    with torch_state.set_for(scenario), contextlib.suppress(Exception):  # a case will meet it
        list(training.play())
        after_steps = keys()
        training.rebuild()
        return bool(training.optimizer.state) and keys() != after_steps
    return False
