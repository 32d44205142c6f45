"""The way in: from live objects to an answer."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from torch.nn.parameter import is_lazy

from optim_db import BadInput, OptimizerInfo
from optim_db.options import plain

from ...engine.database import database
from ...engine.targets import with_claim
from ...inference.averages import is_an_average
from ...inference.probing import infer
from ...subjects.code.signature import IMPL_KEYWORDS, keywords
from ...subjects.host import machine
from . import averages, reading, recorded, rounding, schedulers, stand_ins
from .answer import Answer, Problem
from .reading import Part
from .sheltering import Collective, sheltered
from .stand_ins import address_of


def check_setup(optimizer: Any, scheduler: Any = None, average: Any = None) -> Answer:
    """Say whether this training set-up meets a known defect, a fault or a loss to rounding.

    Only small stand-ins are stepped, and nothing that is given is changed. Print the result, or
    read its `ok`, `problems`, `risks` and `not_checked`.
    """
    _require_live(optimizer, scheduler, average)
    machine.require_numpy()
    *wrappers, inner = reading.layers(optimizer)
    answer, found, cls = Answer(), list[Problem](), type(inner)
    answer.not_checked += [
        f"{type(each).__name__}, which wraps {cls.__name__}" for each in wrappers
    ]
    parts = [stand_ins.without_unknown_dtypes(part, answer) for part in reading.parts_of(inner)]
    answer.setup = f"{cls.__name__}, with torch {machine.BUILD}"
    foreign = not all(_is_torchs(it) for it in (inner, average) if it is not None)
    with sheltered([part.device for part in parts], foreign and recorded.in_a_process_group()):
        found += _listed_twice(inner)
        try:
            found += list(_of_optimizer(inner, [part for part in parts if part.kinds], answer))
        except Collective:
            answer.checked = False
            answer.not_checked.append(f"{cls.__name__}, whose step waits for the other ranks")
        if scheduler is not None:
            found += schedulers.problems(scheduler, inner)
            answer.not_checked += ["the scheduler's rates; only its known defects were looked up"]
        try:
            found += () if average is None else averages.problems(average, answer)
        except Collective:
            answer.not_checked.append("the average, whose update waits for the other ranks")
    answer.take(found)
    return answer


def _is_torchs(item: Any) -> bool:
    return type(item).__module__.startswith("torch.optim.")


def _require_live(optimizer: Any, scheduler: Any, average: Any) -> None:
    def refusal(name: str, wanted: str, given: Any) -> BadInput:
        what = f"the class {given.__name__}" if isinstance(given, type) else type(given).__name__
        return BadInput(f"check_setup: expected {wanted} for {name}=, and got {what}")

    if isinstance(optimizer, type) or not hasattr(optimizer, "param_groups"):
        raise refusal("optimizer", "an instance of an optimizer", optimizer)
    steps = hasattr(scheduler, "step") and not hasattr(scheduler, "zero_grad")
    if scheduler is not None and (isinstance(scheduler, type) or not steps):
        raise refusal("scheduler", "an instance of a scheduler", scheduler)
    if average is not None and not is_an_average(type(average)):
        raise refusal("average", "an average of weights", average)


def _listed_twice(optimizer: Any) -> Iterator[Problem]:
    listed = [pair for i, g in enumerate(optimizer.param_groups) for pair in reading.named(g, i)]
    times = Counter(id(p) for _, p in listed)
    if names := tuple(name for name, p in listed if times[id(p)] > 1):
        yield Problem(
            what="A parameter is listed more than once",
            category="wrong",
            parameters=names,
            how_much="Each step updates it once for each time that it is listed.",
            workaround="List it once. `model.parameters()` gives tied weights once.",
        )


def _entry_for(optimizer: Any) -> OptimizerInfo:
    """The project's or the database's, if it covers these options. Or else the class is probed."""
    cls, defaults = type(optimizer), keywords(type(optimizer))
    given = {name: plain(value) for name, value in reading.constructor_options(optimizer).items()}
    kwargs = {k: v for k, v in given.items() if k not in IMPL_KEYWORDS and v != defaults[k]}
    # Looking up the project's entries imports its files, which torch's own classes do not need.
    known = [] if _is_torchs(optimizer) else database().values()
    present = (machine.installed(it) for it in known if isinstance(it, OptimizerInfo))
    for own in (it for it in present if it and it.optim_cls is cls):
        if kwargs.keys() <= own.defaults.keys() and not (own.factory or own.aliases):
            return own
    target = with_claim(f"{cls.__module__}:{cls.__name__}", infer(cls, kwargs))
    entry: OptimizerInfo = target.entry.on(machine.BUILD)
    return entry


def _of_optimizer(optimizer: Any, parts: list[Part], answer: Answer) -> Iterator[Problem]:
    entry = _entry_for(optimizer)
    if entry.skips_everything:
        answer.not_checked.append(f"{entry.name}, as {entry.skips[0].reason}")
        return
    cells = [stand_ins.cell_for(entry, part, next(iter(part.kinds)).dtype) for part in parts]
    kinds = [kind for part in parts for kind in part.kinds]
    words = [c.impl for c in cells], [k.dtype for k in kinds], [part.device for part in parts]
    impls, dtypes, devices = (" and ".join(map(str, dict.fromkeys(own))) for own in words)
    answer.setup = f"{entry.name}, {impls}, {dtypes} on {devices}, with torch {machine.BUILD}"
    for cell, part in zip(cells, parts, strict=True):
        yield from stand_ins.problems(cell, part, answer)
        yield from rounding.losses(cell, part, answer)
        yield from recorded.of_optimizer(optimizer, cell, part)
    answer.not_checked += _limits(optimizer, entry, parts)


def _limits(optimizer: Any, entry: OptimizerInfo, parts: list[Part]) -> Iterator[str]:
    if not (entry.reference or all(stand_ins.is_held(entry, part) for part in parts)):
        yield f"the formula of {entry.name}, as no reference covers these options"
    if not _is_torchs(optimizer):
        yield f"resuming, and all but plain steps; `optimcheck {address_of(entry)}` checks those"
    if unread := keywords(type(optimizer)).keys() - reading.constructor_options(optimizer).keys():
        yield f"the value of {', '.join(sorted(unread))}, which it hides; the default stood in"
    if any(kind.sharding for part in parts for kind in part.kinds):
        yield "a step on several ranks; only the known defects of sharding were looked up"
    if any(is_lazy(p) for group in optimizer.param_groups for p in group["params"]):
        yield "the shapes of the uninitialized parameters of lazy modules; a matrix stood in"
    if any(p.is_meta for group in optimizer.param_groups for p in group["params"]):
        yield "the device that the meta parameters will be on; the CPU stood in for it"
