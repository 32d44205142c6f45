"""The cases in which a class with no entry is held to the algorithm that it computes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from optim_db.algorithms.claim import Claim

from ...judging.laws import Case, HeldTo
from ...scenarios import transforms
from ...scenarios.scenario import Array, Scenario


def held_to(claim: Claim, cases: Iterable[Case]) -> Iterator[Case]:
    """Those that use the reference, on inputs for which a paper says what is right."""
    for case in cases:
        if case.law.uses_reference and not _is_guarded(claim, case.scenario):
            yield replace(
                case,
                label=f"formula-{case.label}",
                scenario=transforms.map_grads(case.scenario, _away_from_zero),
                law=HeldTo(case.law, claim),
                simpler=lambda own=case: held_to(claim, own.simpler()),  # type: ignore[misc]
            )


def _is_guarded(claim: Claim, scenario: Scenario) -> bool:
    """Whether it has an input that each implementation guards against in its own way."""
    # A rule that learns its rate from all parameters diverges on a constant gradient.
    extreme = ("zero", "tiny", "huge", *["constant"] * (claim.held.coupling == "all"))
    tags = scenario.tags
    return (
        tags.get("gradients") in extreme
        or tags.get("gradient") == "one NaN"
        or "edge" in tags
        or scenario.default_dtype != "float32"
        or not all(param.size for param in scenario.params)
    )


def _away_from_zero(step: int, name: str, grad: Array) -> Array:
    """Near 0, a library's own guard against 0 / 0 shows. The trials go there, with a large eps."""
    return np.where(abs(grad) < 2**-5, (-0.5) ** (1 + step % 2), grad)
