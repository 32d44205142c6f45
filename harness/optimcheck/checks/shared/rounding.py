"""Cases in which every update is too small for half precision to round to."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optim_db.options import Options

from ...core.cell import Cell
from ...core.formats import format_of, rounded
from ...judging.laws import Case, KeepsSmallUpdates, Skipped
from ...judging.laws.small_updates import in_float32, mean_moves
from ...scenarios import transforms
from ...scenarios.scenario import Scenario, Step
from ...scenarios.trace import PARAM, Frame
from ...subjects.runner import run
from . import builders, variations

#: So many steps of an eighth of an ulp each. A mean over this shape is then good to a tenth of one.
STEPS, ULPS, SHAPE = 64, 8, (24, 24)
#: Far from both ends of its binade, so that an ulp is the same all the way.
START = 1.5
DECAY = 0.1
FADING: Options = {"shapes": [(4, 4)], "steps": 4, "gradients": "nonzero"}


def through_the_gradient(cell: Cell, label: str, options: Options) -> Case:
    """One parameter is pushed toward zero, and one away from it."""
    decay = {"weight_decay": 0.0} if cell.has("weight_decay") else {}
    return _case(cell, label, {**options, **decay}, (1, -1), "updates")


def through_the_decay(cell: Cell, label: str, options: Options) -> Case:
    return _case(cell, label, {**options, "weight_decay": DECAY}, (0,), "steps of weight decay")


def _case(cell: Cell, label: str, options: Options, signs: tuple[int, ...], cause: str) -> Case:
    scenario = _pushed(cell, options, signs)
    ulp = 2 * format_of(cell.dtype).unit

    def ulps() -> list[float]:
        return [abs(move) / ulp for move in mean_moves(in_float32(scenario)).values()]

    if "lr" in scenario.options and 0 < (moved := max(ulps())) < np.inf:
        lr = float(f"{scenario.options['lr'] * ULPS / moved:.2g}")
        scenario = transforms.with_options(scenario, lr=lr)
    if all(ULPS / 2 < moved < 2 * ULPS for moved in ulps()) and _longest_step(scenario) < ulp / 2:
        return Case(label, scenario, KeepsSmallUpdates(cause))
    return Case(label, scenario, Skipped(f"no lr makes its {cause} an eighth of an ulp each"))


def _longest_step(scenario: Scenario) -> float:
    """Of any element, in float32. From half an ulp on, rounding to nearest moves it too."""
    path = [[frame[p.name][PARAM] for p in scenario.params] for frame in _frames(scenario)]
    return float(abs(np.diff(path, axis=0)).max())


def _frames(scenario: Scenario) -> Iterator[Frame]:
    return filter(None, run(in_float32(scenario)))


def _pushed(cell: Cell, options: Options, signs: tuple[int, ...]) -> Scenario:
    # Seeding every step alike would round each element the same way every time.
    cell = replace(cell, entry=replace(variations.without_reference(cell.entry), random=()))
    shapes = [SHAPE] * len(signs)
    base = builders.build(
        cell, {**builders.plainest(cell), **options}, shapes=shapes, steps=1, gradients="nonzero"
    )
    pairs = zip(base.steps[0].grads.items(), signs, strict=True)
    # Their sizes are close to each other, so that those of the updates are.
    step = Step({name: sign * rounded(abs(g) ** 0.25, cell.dtype) for (name, g), sign in pairs})
    return replace(
        transforms.with_params(base, value=np.full(base.params[0].value.shape, START)),
        events=(step,) * STEPS,
        tags={"updates": "too small to round"},
    )


def fading(scenario: Scenario) -> Scenario:
    """One gradient and then zeros, under which an average must decay."""
    return transforms.map_grads(scenario, lambda number, _, grad: grad * (number == 1))


def stalled_state(scenario: Scenario) -> list[str]:
    """The keys of the state that the last step changes in float32, and not in its own dtype."""

    def moving(trial: Scenario) -> dict[str, float]:
        """By key, the share of the elements that the last step changed."""
        if (trace := run(trial)).crash:
            return {}
        *_, before, after = (frame["p0"] for frame in trace if frame)
        alike = (k for k in after if after[k].ndim and after[k].shape == np.shape(before.get(k, 0)))
        own = (key for key in alike if not np.array_equal(after[key], after[PARAM]))
        return {key: float(np.mean(before[key] != after[key])) for key in own}

    narrow, wide = moving(scenario), moving(in_float32(scenario))
    return [key for key in narrow if narrow[key] == 0 and wide.get(key) == 1]
