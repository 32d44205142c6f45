"""A few numbers that stand for a case's result, so that a later run can tell if it moved."""

import zlib

import numpy as np

from optim_db.options import plain

from ..core.caches import per_run
from ..core.formats import format_of
from ..results.records import Fingerprint, Mark
from ..scenarios.scenario import Array, Event, Scenario, StepMode
from ..scenarios.trace import PARAM, gathered
from ..subjects.runner import run
from .conditioning import nudge_for, nudged
from .jittered import SPREADS_ALLOWED

PROJECTIONS = 3
#: The first few steps say where a change starts, and the last whether there is one.
FIRST_STEPS = 5


def is_plain(scenario: Scenario) -> bool:
    """Whether it is small, and is not tied by a law to a plainer scenario."""
    events = any(isinstance(event, Event) and event.transparent for event in scenario.events)
    # Sparse gradients have code of their own, which no law ties to that for dense ones.
    laid_out = any(p.layout or p.grad_layout not in (None, "uncoalesced") for p in scenario.params)
    return scenario.mode == StepMode() and not (
        events or laid_out or scenario.mesh or scenario.is_long or scenario.replies
    )


@per_run(256)
def fingerprint(scenario: Scenario) -> Fingerprint | None:
    """Seeded projections of how far the parameters have moved, and what rounding could add."""
    exact = _moves(scenario)
    others = [_moves(nudged(scenario, sign)) for sign in (1, -1)]
    if not exact or any(other.keys() != exact.keys() for other in others):
        return None
    start = np.concatenate([param.value for param in scenario.params], axis=None)
    # With weights of unit variance, an error's projection is about as large as its norm.
    weights = np.random.default_rng(0).choice([-1.0, 1.0], (PROJECTIONS, start.size))
    unit = max(format_of(dtype).unit for dtype in ("float32", *(p.dtype for p in scenario.params)))
    marks = []
    for step in sorted({*list(exact)[:FIRST_STEPS], max(exact)}):
        move = exact[step]
        size = np.linalg.norm(move)
        spread = max(np.linalg.norm(other[step] - move) for other in others)
        stored = unit * np.sqrt(step) * np.linalg.norm(start + move)
        allowed = SPREADS_ALLOWED * (spread + stored + _scalar_error(scenario) * size)
        if not np.isfinite(allowed):
            break
        projections = [float(f"{x:.8g}") for x in weights @ move]
        marks.append(Mark(step, float(f"{size:.3g}"), float(f"{allowed:.2g}"), projections))
    return Fingerprint(_digest(scenario), marks) if marks else None


def _moves(scenario: Scenario) -> dict[int, Array]:
    """By watched step, how far each number is from where it started."""
    if (trace := run(scenario)).crash:
        return {}
    names = tuple(trace.first)
    start = gathered(trace.first, names, PARAM).ravel()
    return {
        step: gathered(frame, names, PARAM).ravel() - start
        for step, frame in enumerate(trace)
        if step and frame
    }


def _scalar_error(scenario: Scenario) -> float:
    """Of the update, which nudging does not show: `1 - beta` loses digits in float32."""
    options = [plain(value) for group in scenario.options_by_group for value in group.values()]
    numbers = [x for value in options for x in (value if isinstance(value, tuple) else [value])]
    nearest = max((x for x in numbers if type(x) is float and x < 1), default=0)
    own = max(nudge_for(scenario, param.dtype) for param in scenario.params)
    return own + format_of("float32").unit / (1 - nearest)


def _digest(scenario: Scenario) -> str:
    """Of its inputs. Defaults are no input, so that a change to one shows as a change."""
    grads = (np.ma.filled(grad, 0) for step in scenario.steps for grad in step.grads.values())
    # Roughly, since NumPy's last digits depend on the processor.
    data = f"{sum(np.abs(x).sum() for x in (*grads, *(p.value for p in scenario.params))):.4g}"
    shapes = [(param.shape, param.dtype, param.group) for param in scenario.params]
    given = sorted(scenario.options.items()), scenario.groups, scenario.between_steps
    return f"{zlib.crc32(ascii((given, shapes, data)).encode()):08x}"
