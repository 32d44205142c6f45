"""What a step may cost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from .options import Options
from .selectors import Located, Where

#: Each count, and what it is in words. Memory is in multiples of the parameters' size.
COUNTS = {
    "state": "state",
    "temporaries": "temporary memory",
    "launches": "launches",
    "launches_per_tensor": "launches for each tensor",
    "reads": "values read back",
    "graphs": "graphs",
    "graph_breaks": "graph breaks",
    "recompiles": "recompiles",
}
#: Less than this is a few scalars. A copy of one of the eight tensors is more.
SLACK = 0.05


@dataclass(frozen=True, kw_only=True)
class Budget(Where):
    """The most of each count. Of an entry's budgets that fit a case, the later ones overrule."""

    #: Options that must all be on: true, or not zero.
    when: Sequence[str] = ()
    state: float | None = None
    temporaries: float | None = None
    launches: float | None = None
    launches_per_tensor: float | None = None
    reads: float | None = None
    graphs: float | None = None
    graph_breaks: float | None = None
    recompiles: float | None = None


def limits_of(
    budgets: Iterable[Budget], cell: Located, build: str, options: Options
) -> dict[str, float]:
    fitting = (b for b in budgets if b.selects(cell, build) and all(map(options.get, b.when)))
    pairs = ((name, getattr(budget, name)) for budget in fitting for name in COUNTS)
    return {name: most for name, most in pairs if most is not None}


def lean(state: float, temporaries: float = 0) -> list[Budget]:
    """What torch's optimizers keep to. `temporaries` is for foreach, which copies whole lists."""
    return [
        Budget(state=state, reads=0),
        Budget(impls=["forloop"], temporaries=0.9),  # a few tensors at a time, and never all
        Budget(impls=["foreach"], temporaries=temporaries, launches_per_tensor=0),
        Budget(impls=["fused"], temporaries=0, launches_per_tensor=0),
    ]


def copying(*options: str, temporaries: float) -> list[Budget]:
    """With any of these options, foreach copies the gradients, which it may not change."""
    return [Budget(impls=["foreach"], when=[name], temporaries=temporaries) for name in options]


def capturable(**counts: Any) -> Budget:
    """Its scalars are then on the device, and foreach takes a list of those one at a time."""
    return Budget(impls=["foreach"], when=["capturable"], **counts)


#: Compiled, the step is one graph for good. The compiler leaves a fused step alone.
ONE_GRAPH = [
    Budget(recompiles=0),
    Budget(impls=["forloop", "foreach"], devices=["cpu"], since="2.4", graphs=1, graph_breaks=0),
]
