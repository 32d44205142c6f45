"""Writing a checkpoint, and training on."""

from collections.abc import Iterator
from dataclasses import dataclass

from optim_db.options import Options

from ...scenarios.scenario import Event
from ..training import Script, Training


@dataclass(frozen=True)
class Save(Event):
    transparent = True

    def play(self, training: Training) -> None:
        training.subject.save(training.optimizer)

    def source(self, script: Script) -> Iterator[str]:
        yield script.subject.save_source("optimizer")

    @property
    def facts(self) -> Options:
        return {"saved": True}
