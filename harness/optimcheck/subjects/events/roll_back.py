"""Going back to a checkpoint with the same optimizer, as after a spike in the loss."""

from collections.abc import Iterator
from dataclasses import dataclass

from optim_db.options import Options

from ...scenarios.scenario import Event
from ..training import Script, Training


@dataclass(frozen=True)
class RollBack(Event):
    """Save, make a step, and restore the parameters and the checkpoint."""

    transparent = True

    def play(self, training: Training) -> None:
        optimizer, params = training.optimizer, training.params
        kept, file = [p.detach().clone() for p in params], training.subject.save(optimizer)
        training.step_with(optimizer, training.closure_for(params))
        for param, value in zip(params, kept, strict=True):
            param.detach().copy_(value)
        training.subject.load(optimizer, file)

    def source(self, script: Script) -> Iterator[str]:
        yield f"kept = [p.detach().clone() for p in {script.params}]"
        yield script.subject.save_source("optimizer")
        yield from script.step(script.spare_step)
        yield from (f"for p, value in zip({script.params}, kept):", "    p.detach().copy_(value)")
        yield script.subject.load_source("optimizer")

    @property
    def facts(self) -> Options:
        return {"resumed by": "file, rolling back"}
