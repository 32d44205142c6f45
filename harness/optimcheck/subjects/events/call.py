"""Events that amount to one call of a function, which scripts quote."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

from optim_db import OptimizerInfo

from ...scenarios.scenario import Event
from ..training import Script, Training


class Call(Event):
    @abstractmethod
    def call(self, entry: OptimizerInfo) -> tuple[Any, ...]:
        """A function of the optimizer and its parameters; and then its further arguments."""

    def play(self, training: Training) -> None:
        function, *arguments = self.call(training.scenario.entry)
        function(training.optimizer, training.params, *arguments)

    def source(self, script: Script) -> Iterator[str]:
        function, *arguments = self.call(script.scenario.entry)
        given = (script.names.quoted(x) if callable(x) else repr(x) for x in arguments)
        yield f"{script.names.quoted(function)}({', '.join(['optimizer', script.params, *given])})"
