"""Small parameters of the same kinds, stepped with the same options and judged by the same laws."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import torch

from optim_db import DTYPES, Entry, OptimizerInfo, codes
from optim_db.defects import DEFECTS
from optim_db.options import Options, plain

from ...checks.shared import builders, oracles
from ...checks.shared.held import held_to
from ...core.cell import Cell
from ...core.settings import Settings
from ...core.wording import apart, first_sentence
from ...engine.excuses import judged
from ...judging.laws import Case, KeepsItsClaim, MatchesReference
from ...judging.outcome import Fault
from ...scenarios import inputs, transforms
from ...scenarios.scenario import Scenario
from ...scenarios.trace import PARAM
from ...subjects.code.signature import IMPL_KEYWORDS
from ...subjects.events.lay_out_state import LayOutState
from ...subjects.events.set_options import warmed_up
from ...subjects.host.emulation import Kernels
from ...subjects.runner import run_afresh
from ...subjects.subject import subject_of
from .answer import Answer, Problem
from .reading import Kind, Part

#: RAdam starts to rectify on the sixth.
STEPS = 8
UNKNOWN = "None is known. To look into it, run `optimcheck {}`."
DEPARTS = "If that is meant, accept it with the line that `optimcheck identify {}` prints."


def address_of(entry: Entry) -> str:
    return f"{entry.optim_cls.__module__}:{entry.optim_cls.__name__}"


def cell_for(entry: OptimizerInfo, part: Part, dtype: str) -> Cell:
    """A cell of the implementation that will run."""
    options = part.in_force
    cell = Cell(entry, "reference", None, dtype, part.device, Settings(), address_of(entry))
    for impl in reversed(entry.impls):
        # Beside an enabled switch, one that is None is disabled.
        unset = [name for name in IMPL_KEYWORDS if options.get(name) is None]
        implied = dict.fromkeys(unset, False) if True in impl.kwargs.values() else {}
        if impl.kwargs.items() <= {**options, **implied}.items():
            return replace(cell, impl=impl.name)
    # No switch names it, so the optimizer is left to choose.
    switches = {name: options[name] for name in IMPL_KEYWORDS if name in options}
    trial = transforms.with_options(stand_in(cell, part, list(part.kinds)[:1], 1), **switches)
    with Kernels() as kernels:
        run_afresh(trial)
    chosen = (impl.name for impl in entry.impls if impl.name == kernels.ran)
    return replace(cell, impl=next(chosen, entry.impls[0].name))


def stand_in(
    cell: Cell, part: Part, kinds: list[Kind], steps: int = STEPS, zeros: bool = False
) -> Scenario:
    shapes, dtypes = tuple(kind.shape for kind in kinds), tuple(kind.dtype for kind in kinds)
    values = inputs.params(shapes, dtypes, part.device, "", zeros)
    params = tuple(
        replace(param, layout=kind.layout, grad_layout=kind.grad_layout)
        for param, kind in zip(values, kinds, strict=True)
    )
    if subject_of(cell.entry).evaluates_loss:  # each of its steps is a whole search
        steps = min(steps, 2)
    scenario = builders.build(cell, params=params, steps=steps, **settings_of(cell, part))
    if (layout := kinds[0].state_layout) and steps > 1:
        return transforms.midway(scenario, LayOutState(layout))
    return scenario


def settings_of(cell: Cell, part: Part) -> Options:
    """The arguments with which `builders.build` makes a scenario like the part."""
    options, own = (
        {name: value for name, value in given.items() if cell.has(name)}
        for given in (part.options, part.own)
    )
    vectors = any(getattr(value, "length", None) for value in options.values())
    return {
        "tags": {"tensors are": "vectors"} if vectors else {},
        "options": options | ({"capturable": True} if part.in_force.get("capturable") else {}),
        "groups": (own,),
        "sparse": part.sparse,
        "default_dtype": str(torch.get_default_dtype()).removeprefix("torch."),
    }


def problems(cell: Cell, part: Part, answer: Answer) -> Iterator[Problem]:
    """Each kind alone; and one of each dtype together, since a step may mix them up."""
    alone = [each for kind in part.kinds for each in _of_a_trial(cell, part, [kind], answer)]
    yield from alone
    one_of_each = sorted(
        {kind.dtype: kind for kind in part.kinds}.values(), key=[*part.kinds].index
    )
    # A crash of one kind would be blamed on all.
    if one_of_each[1:] and not any(problem.category == "crash" for problem in alone):
        yield from _of_a_trial(cell, part, one_of_each, answer)


def _of_a_trial(cell: Cell, part: Part, kinds: list[Kind], answer: Answer) -> Iterator[Problem]:
    cell = replace(cell, dtype=kinds[0].dtype)
    outcomes = [(case, judged(cell, case)) for case in _cases(cell, part, kinds)]
    if len(gaps := [outcome.gap for _, outcome in outcomes if outcome.gap]) < len(outcomes):
        answer.checked = True
    else:
        answer.not_checked.append(f"some parameters in {cell.dtype}, as {gaps[0].reason}")
    for case, outcome in outcomes:
        kind_of = dict(zip((param.name for param in case.scenario.params), kinds, strict=True))
        for fault in (fault for fault in outcome.faults if fault.kind != "convention"):
            faulty = [kind_of[fault.param]] if fault.param else kinds
            yield as_problem(fault, (name for k in faulty for name in part.kinds[k]), cell.target)


def _cases(cell: Cell, part: Part, kinds: list[Kind]) -> Iterator[Case]:
    # From zero, no update is too small to show.
    scenarios = [stand_in(cell, part, kinds, zeros=zeros) for zeros in (False, True)]
    # Real gradients are so small that eps tells. In float16 many are 0.
    start, scale = (0, 0.0) if any(k.dtype == "float16" for k in kinds) else (1, 2.0**-13)
    scenarios.append(transforms.map_grads(scenarios[start], lambda _, __, grad: grad * scale))
    scenarios += [warmed_up(scenarios[0])] if part.at_zero else []
    for scenario in scenarios:
        yield Case("as-it-is", scenario, oracles.best_law(cell, scenario))
    if is_held(cell.entry, part):
        claim = cell.entry.claim
        held = Case("formula", replace(scenarios[0], entry=claim.held), MatchesReference())
        for case in held_to(claim, [held]):
            yield case
            for found in claim.departures:
                law = KeepsItsClaim(MatchesReference(), claim, found)
                yield Case("departure", replace(case.scenario, entry=found.scenario.entry), law)


def is_held(entry: OptimizerInfo, part: Part) -> bool:
    """Whether a formula was fitted to the class, and covers these options."""
    if not (held := entry.claim and entry.claim.held):
        return False
    varied = {name for axis in held.levels for name in axis[0]}
    fixed = {k: v for k, v in {**held.defaults, **held.kwargs}.items() if k not in varied}
    return all(plain(value) == fixed[k] for k, value in part.in_force.items() if k in fixed)


def as_problem(fault: Fault, parameters: Iterable[str], target: str) -> Problem:
    how_much = f"A stand-in raises {first_sentence(fault.symptom, 160)}" if fault.crash else ""
    if element := fault.element:
        tensor = "weight" if element["tensor"] == PARAM else f"element of {element['tensor']}"
        last = element["history"][-1]
        got, right = apart(float(last["got"]), float(last["expected"]))
        how_much = f"After step {fault.step} a stand-in's {tensor} is {got}; it should be {right}."
    if defect := next((defect for defect in DEFECTS if defect.id == fault.known), None):
        return replace(Problem.of(defect, parameters), how_much=how_much, condition=None)
    return Problem(
        what="The step raises" if fault.crash else fault.symptom[:1].upper() + fault.symptom[1:],
        category="crash" if fault.crash else "wrong",
        workaround=(DEPARTS if fault.code == codes.DEPARTS else UNKNOWN).format(target),
        parameters=tuple(parameters),
        how_much=how_much,
    )


def without_unknown_dtypes(part: Part, answer: Answer) -> Part:
    for dtype in {kind.dtype for kind in part.kinds} - {*DTYPES}:
        answer.not_checked.append(f"the parameters in {dtype}")
    return replace(part, kinds={k: own for k, own in part.kinds.items() if k.dtype in DTYPES})
