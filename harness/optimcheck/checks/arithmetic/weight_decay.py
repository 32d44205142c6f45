"""Decay is what its entry says: `wd * p` on the gradient, or `lr * wd * p` off the result."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch

from optim_db import DTYPES

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesTwin, Unknown
from ...scenarios import transforms
from ...scenarios.scenario import Scenario, Step
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith, has_an_effect
from ..shared.registry import check, no_option

UNKNOWN_FORM = "the decay is not L2, nor decoupled before or after the update, and has no reference"


@check(gate=("float32",), full=DTYPES, unless=[no_option("weight_decay")], at_shapes=True)
def weight_decay(cell: Cell) -> Iterator[Case]:
    law, strengths = MatchesTwin("decay done by hand, as the entry's `decay` says", by_hand), set()
    for index, scenario in builders.for_twins(cell):
        if not (strength := scenario.options.get("weight_decay")):
            continue
        steps, subject = {"steps": cell.entry.steps}, subject_of(cell.entry)
        can_mirror = not (subject.differentiates or subject.evaluates_loss)
        mirrored = [Asserts(pulls_from_both_sides, steps)] if can_mirror else []
        if cell.entry.decay:
            yield Case(f"config-{index}", scenario, law, habit="decay", otherwise=mirrored)
        if strength not in strengths:
            strengths.add(strength)
            effect = Asserts(has_an_effect, {**steps, "change": {"weight_decay": 0.0}})
            # A rule that learns its rate starts from one so small that float32 loses the decay.
            fine = builders.build(cell.in_float64, scenario.options, variant=index)
            yield Case(f"has-effect-{index}", fine, effect)
            yield Case(
                f"no-gradient-{index}", scenario, Asserts(spares_what_has_no_gradient, steps)
            )
            if not (cell.entry.decay or cell.entry.reference):
                yield from (Case(f"mirrored-{index}", scenario, law) for law in mirrored)
                if subject.steps_plainly:
                    options = {**builders.plainest(cell), "weight_decay": strength}
                    matrix = builders.build(cell.in_float64, options, shapes=[(6, 4)])
                    yield Case(
                        f"shrinks-{index}", matrix, Asserts(never_grows_an_unused_row, steps)
                    )
                yield Case(f"form-{index}", scenario, Unknown(UNKNOWN_FORM))


def by_hand(scenario: Scenario) -> Scenario:
    """The scenario with no decay in the optimizer, and the same decay done around each step."""
    decay = scenario.entry.decay
    assert decay is not None
    options_by_step = [
        groups[0] for event, groups in scenario.timeline() if isinstance(event, Step)
    ]

    def decayed(t: int, step: Step) -> Step:
        options = options_by_step[t - 1]
        strength = options["weight_decay"] * (decay.factor(t, options) if decay.factor else 1)
        if decay.is_decoupled(options) and decay.after_update:
            return replace(step, final_decay=options["lr"] * strength)
        if decay.is_decoupled(options):
            return replace(step, subtracted_decay=options["lr"] * strength)
        return replace(step, added_decay=-strength if options.get("maximize") else strength)

    return transforms.map_steps(transforms.with_options(scenario, weight_decay=0.0), decayed)


def spares_what_has_no_gradient(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int
) -> None:
    idle = params[0].detach().clone().requires_grad_()
    optimizer = build([*params, idle])
    before = idle.detach().clone()
    for _ in range(steps):
        step(optimizer, closure_for(params))
    assert torch.equal(idle, before), "a parameter without a gradient decays"


def pulls_from_both_sides(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int
) -> None:
    """Whatever its form, decay pulls toward zero: a mirrored problem has the mirrored result."""

    def trained(sign: int, **options: float) -> torch.Tensor:
        copies = [(sign * p).detach().requires_grad_() for p in params]
        optimizer = build(copies, **options)

        def closure() -> Any:
            loss = closure_for(params)()
            for mirrored, p in zip(copies, params, strict=True):
                mirrored.grad = None if p.grad is None else sign * p.grad
            return loss

        for _ in range(steps):
            step(optimizer, closure)
        return sign * torch.cat([p.detach().flatten() for p in copies])

    symmetric = torch.equal(trained(1, weight_decay=0.0), trained(-1, weight_decay=0.0))
    assert symmetric, "[inconclusive] even without decay, it treats a mirrored problem otherwise"
    assert (result := trained(1)).isfinite().all(), "[not_finite] a parameter is not finite"
    assert torch.allclose(result, trained(-1), 1e-3, 1e-6), (
        "weight_decay pushes one way, not toward zero"
    )


def never_grows_an_unused_row(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, steps: int
) -> None:
    """Decay may pull toward zero or toward the first weights, or spare what has no update."""

    def last_row(**options: float) -> torch.Tensor:
        p = params[0].detach().clone().requires_grad_()
        optimizer = build([p], **options)

        def closure() -> None:
            closure_for([p])()
            p.grad[-1] = 0  # type: ignore[index]

        for k in range(steps):
            if k == 1:  # zero and the first weights then lie on the same side
                p.detach()[-1] *= 2
            step(optimizer, closure)
        return p.detach()[-1]

    pull = (last_row(weight_decay=0.0) - last_row()) @ params[0].detach()[-1]
    assert pull.isfinite(), "[not_finite] a row whose gradient is 0 is not finite"
    assert pull >= 0, "weight_decay does not pull toward zero a row whose gradient is 0"
