"""The result does not depend on how parameters, gradients and state lie in memory."""

from collections.abc import Iterator

from optim_db import COMPLEX, DTYPES

from ...core.cell import Cell
from ...judging.laws import Case, MatchesTwin
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.events.lay_out_state import LayOutState
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.registry import check
from ..shared.strides import unless_refused

#: With the shape for each. `programs` crosses such layouts with options, dtypes and sizes.
SHAPES = {
    "transposed": (5, 4),
    "sliced": (5, 4),
    "channels_last": (2, 3, 2, 2),
    "conj_view": (5, 4),
}
ALIKE = "parameter-and-gradient"


@check(gate=("float32", "complex64"), full=DTYPES, at_shapes=True)
def layout(cell: Cell) -> Iterator[Case]:
    law = MatchesTwin("contiguous tensors", contiguous)
    names = ["conj_view"] if cell.dtype in COMPLEX else []
    if cell.full or not names:
        names += ["transposed"] if cell.brief else ["transposed", "sliced", "channels_last"]
    for name in names:
        habit = "conj_views" if name == "conj_view" else None
        # Decay and maximize work on a copy of the gradient, which is no view.
        for index, options in enumerate(builders.typical(cell) if habit else builders.rich(cell)):
            base = builders.build(cell, options, shapes=[SHAPES[name]])
            if name != "channels_last" or len(base.params[0].shape) == 4:
                for part, scenario in _laid_out(base, name):
                    own = law if part == ALIKE else unless_refused(cell, law)
                    yield Case(f"{name}-{part}-{index}", scenario, own, habit=habit)


def _laid_out(base: Scenario, name: str) -> Iterator[tuple[str, Scenario]]:
    yield "parameter", transforms.with_params(base, layout=name)
    if "dense" in base.entry.gradients:
        yield "gradient", transforms.with_params(base, grad_layout=name)
        if name in ("transposed", "channels_last"):  # as autograd leaves them
            yield ALIKE, transforms.with_params(base, layout=name, grad_layout=name)
    # State that an unknown optimizer made for itself may rely on its layout.
    if base.entry.reference and not (base.quantised or subject_of(base.entry).evaluates_loss):
        yield "state", transforms.midway(base, LayOutState(name))


def contiguous(scenario: Scenario) -> Scenario:
    return transforms.without(
        transforms.with_params(scenario, layout=None, grad_layout=None), LayOutState
    )
