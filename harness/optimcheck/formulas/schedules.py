"""Holding a scheduler that has no entry to the schedule that its name says."""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from torch.optim.lr_scheduler import LRScheduler

from optim_db import SchedulerInfo, configs
from optim_db.names import require_known
from optim_db.options import Options, spelt
from optim_db.scheduler_entry import SHAPES
from reference_impls.warm_up import VARIANTS, warmed_up

from ..inference.schedulers import role_of
from ..judging.outcome import Fault
from ..judging.routines import played
from ..subjects.code.signature import parameters_of
from ..subjects.scheduler import BASE_LR, routine

#: The curves that a shape may have, if its name leaves that open.
CURVES = {"warmup-stable-decay": ["cosine", "linear", "one minus square root"]}
#: Words of a name that leave its claim as it is.
_NEUTRAL = re.compile(
    r"\b((linear )?warm ?up|get|create|my|custom|schedules?|scheduler|lr|with|and|min|rate|decay"
    r"|annealing)\b"
)


class ScheduleClaim(NamedTuple):
    #: It completes "differs from ...".
    name: str
    #: Whether the formula was judged, and against what.
    words: str
    advice: str = ""
    #: Options that the reference lacks, with the values that turn them off.
    turned_off: Options = MappingProxyType({})


class Fit(NamedTuple):
    #: In how many configs it is wrong, and then at how many steps.
    misses: tuple[int, int]
    shape: str
    reference: Callable[..., Any]
    fits_the_plainest: bool
    turned_off: Options


def with_its_schedule(
    entry: SchedulerInfo, address: str, declared: str | None = None
) -> SchedulerInfo:
    """The entry, with a reference if it claims a schedule or computes one."""
    item = entry.optim_cls
    parameters = parameters_of(item)
    names = (name for name in (*entry.kwargs, *entry.axes) if name in parameters)
    roles = {name: role for name in names if (role := role_of(item, name))}
    defaults = {name: parameters[name].default for name in roles}
    shapes = [shape for shape, (_, needs) in SHAPES.items() if needs in (None, *roles.values())]
    if declared:
        require_known(f"schedule for the options of {entry.name}", [declared], shapes)
    named, is_claim = (declared, True) if declared else _named(entry.name)
    unknown = [name for name in entry.kwargs if name not in roles]
    if "metric" in entry.step_takes or not any(_runs(entry, {})):
        return _not_judged(entry, "no known schedule is stepped as it is")

    candidates = [named] if named in shapes else shapes
    variants = list(_variants(entry, candidates))
    fits = (
        f for off in ({}, _turned_off(entry)) for f in _fits(variants, roles, defaults, entry, off)
    )
    best = min(fits, key=lambda fit: fit.misses)
    binding = named in shapes and not unknown and (is_claim or best.fits_the_plainest)
    if any(best.misses) and not binding:
        how = f'{json.dumps(address)} = {{ is = "{named or best.shape}" }}'
        hint = f"to hold it to one, add {how} under [tool.optimcheck.algorithms]"
        return _not_judged(entry, f"it claims no known schedule, and fits none; {hint}")
    warms_up = "warmup" in roles.values() and "warmup" not in best.shape
    name = f"a {best.shape} schedule" + " with a warm-up" * warms_up
    name = re.sub("^a (?=[ie])", "an ", name)
    line = f'{json.dumps(address)} = {{ is = "none" }}'
    advice = (
        f"\nIf that is meant, add to pyproject.toml, under [tool.optimcheck.algorithms]:\n  {line}"
    )
    words = f"judged: it {'departs from' if any(best.misses) else 'is'} {name}"
    words += f", with {spelt(best.turned_off)}" if best.turned_off else ""
    return replace(
        entry, reference=best.reference, claim=ScheduleClaim(name, words, advice, best.turned_off)
    )


def _not_judged(entry: SchedulerInfo, why: str) -> SchedulerInfo:
    return replace(entry, claim=ScheduleClaim("", f"not judged: {why}"))


def _named(name: str) -> tuple[str | None, bool]:
    """The shape in a name, and whether the name says nothing else."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", " ", name).lower()
    words = " ".join(_NEUTRAL.sub(" ", words).split())
    for shape, (pattern, _) in SHAPES.items():
        if re.search(rf"\b({pattern})\b", words):
            return shape, re.fullmatch(pattern, words) is not None
    return None, False


def _turned_off(entry: SchedulerInfo) -> Options:
    """A small number that has no role may be a floor, and a warm-up may have a choice of curves."""
    defaults = {name: p.default for name, p in parameters_of(entry.optim_cls).items()}
    small = (k for k in entry.unjudged if type(defaults[k]) is float and 0 < defaults[k] < 0.5)
    curves = (k for k, default in defaults.items() if type(default) is str and "warm" in k)
    return dict.fromkeys(small, 0.0) | dict.fromkeys(curves, "linear")


def _runs(entry: SchedulerInfo, turned_off: Options) -> Iterator[tuple[Options, list[float]]]:
    """The options and the rates of each config that the reference would be asked about."""
    judged = [axis for axis in entry.levels if axis[0].keys().isdisjoint(entry.unjudged)]
    for options in configs.all_pairs(judged):
        if not isinstance(
            readings := played(run := routine(entry, {**options, **turned_off})), Fault
        ):
            yield run.options, [reading["lr"] for reading in readings]


def _variants(entry: SchedulerInfo, shapes: list[str]) -> Iterator[tuple[str, Options]]:
    for shape in shapes:
        for curve, *choices in itertools.product(CURVES.get(shape, [shape]), *VARIANTS.values()):
            variant = dict(zip(VARIANTS, choices, strict=True), shape=curve)
            # torch's base class makes a step when it is built, so its heirs may not lag.
            if variant["counts_from"] >= 0 or LRScheduler not in entry.lineage:
                yield shape, variant


def _fits(
    variants: Iterable[tuple[str, Options]],
    roles: Options,
    defaults: Options,
    entry: SchedulerInfo,
    turned_off: Options,
) -> Iterator[Fit]:
    runs = list(_runs(entry, turned_off))
    for shape, variant in variants if runs else ():

        def reference(t: int, base_lr: float, variant: Options = variant, **options: Any) -> Any:
            own = {
                roles[k]: v
                for k, v in {**defaults, **options}.items()
                if k in roles and v is not None
            }
            return warmed_up(t, base_lr, **own, **variant)

        wrong = [
            sum(
                bool(abs(lr - reference(t, BASE_LR, **options)) > 1e-12 or np.isnan(lr))
                for t, lr in enumerate(lrs)
            )
            for options, lrs in runs
        ]
        yield Fit((sum(map(bool, wrong)), sum(wrong)), shape, reference, not wrong[0], turned_off)
        if not any(wrong):
            return
