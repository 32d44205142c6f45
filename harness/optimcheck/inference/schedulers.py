"""The entry for a scheduler that has none, from its signature and from trial runs."""

import inspect
import re
from dataclasses import replace
from typing import Any

from torch.optim import Optimizer

from optim_db import SchedulerInfo, Skip, Source
from optim_db.options import Options, spelt
from optim_db.schedulers import SCHEDULERS
from reference_impls.signatures import get_signature

from ..judging.outcome import Fault
from ..judging.routines import played
from ..results.verdicts import NO_MEMORY
from ..subjects.code.signature import parameters_of
from ..subjects.host.machine import installed
from ..subjects.scheduler import Attach, NewOptimizer, routine
from .guesses import is_plain
from .trial_errors import is_defect, restrict_to_check

STEPS = 14
_UNIT = "(steps?|epochs?|iters?|iterations|updates|t)"
#: What an option means, by its name; with the values to try, the plainest first; and its ends.
ROLES: dict[str, tuple[str, list[Any], list[Any]]] = {
    "warmup": (
        rf"(num_|n_)?warm_?up(_(num_)?{_UNIT}|_duration|_period)?|t_warmup",
        [3, 5],
        [0, 1, STEPS],
    ),
    "total": (
        rf"t_(max|initial|0|total)|(num_|n_)?(total|max|training|train|first_cycle)_(training_|num_)?{_UNIT}"
        r"|(num_|n_)(steps|epochs)|epochs",
        [STEPS, STEPS + 3],
        [],
    ),
    "stable": (rf"(num_|n_)?stable_{_UNIT}", [4, 2], [0]),
    "cooldown": (r"(num|n)_(decay|cooldown)_steps", [6, 5], [1]),
    "floor": (r"(min|end|final)_(lr|learning_rate)|lr_(min|end|final)|eta_min", [0.01], [0.0]),
    "floor_ratio": (r"(min|end|final)_lr_(rate|ratio|factor)", [0.2], [0.0, 1.0]),
    "start": (r"warmup_(lr_init|start_lr|init_lr)|init_lr", [0.02], [0.0]),
    "peak": (r"(max|peak)_lr", [0.1], []),
    "power": (r"power|poly_order", [2.0], [0.0]),
    "gamma": (r"gamma|decay_rate", [0.5], [1.0]),
    "period": (r"step_size|decay_t", [3, 2], [1]),
    "milestones": (r"milestones", [[2, 6], [1, 4]], []),
}
#: Options that the checks set, or that say nothing of the schedule.
_LEFT_ALONE = re.compile("last_.*|verbose|initialize|.*seed|noise.*")


def is_a_scheduler(item: Any) -> bool:
    """A class with a `step`, or a function named like a schedule, that first takes an optimizer."""
    if inspect.isclass(item):
        steps = hasattr(item, "step") and not inspect.isabstract(item)
        candidate = steps and not (issubclass(item, Optimizer) or hasattr(item, "zero_grad"))
    else:
        candidate = inspect.isfunction(item)
    names = list(parameters_of(item)) if candidate else []
    takes_one = bool(names) and re.fullmatch("optim(izer)?|opt", names[0]) is not None
    named = inspect.isclass(item) or re.search("sched|warm|anneal|decay|lr", str(item), re.I)
    return bool(_base_entry(item) if candidate and not takes_one else takes_one and named)


def role_of(item: Any, name: str) -> str | None:
    role = next(
        (r for r, (pattern, *_) in ROLES.items() if re.fullmatch(pattern, name.lower())), None
    )
    listed = re.search("list|sequence", str(parameters_of(item)[name].annotation), re.I)
    return "milestones" if role == "period" and listed else role


def probe(item: Any, given: Options) -> tuple[SchedulerInfo, list[str]]:
    """Its entry, and what was assumed. `given` are options from the command line."""
    if (base := _base_entry(item)) and not given:
        if base.optim_cls is item:
            return base, []
        note = f"assumed: it computes what its base {base.name} does, and is held to that entry"
        return replace(base, target=item, name=""), [note]

    options = dict(list(parameters_of(item).items())[1:])
    free = {name: p.default for name, p in options.items() if name not in given}
    required = {name: _value_for(item, name) for name in free if _must_be_given(item, name)}
    if missing := [name for name, value in required.items() if value is None]:
        return _unusable(item, f"it needs {', '.join(missing)}; pass --kwargs, or write an entry")

    entry = SchedulerInfo(item, kwargs={**required, **given}, steps=STEPS)
    # One of the options that default to None may have to be given.
    unset = [
        {},
        *({k: _value_for(item, k)} for k in free if free[k] is None and _value_for(item, k)),
    ]
    trials = [replace(entry, kwargs={**entry.kwargs, **more}) for more in unset]
    built = [(trial, played(routine(trial, {}).calling(its_class))) for trial in trials]
    working = next(((e, result) for e, result in built if not isinstance(result, Fault)), None)
    if not working:
        fault = built[0][1]
        assert isinstance(fault, Fault)
        if fault.crash and fault.crash.lacks_memory:
            return _unusable(item, NO_MEMORY.reason)
        guessed_options = [name for name in required if not role_of(item, name)]
        if all(is_defect(routine(t, {}).calling(its_class), guessed_options) for t in trials):
            reason = "it cannot be built, which `extremes` reports"
            return restrict_to_check(entry, "extremes", reason), [f"not probed, since {reason}"]
        return _unusable(
            item, f"it cannot be built with {spelt(entry.kwargs) or 'no options'}: {fault.symptom}"
        )
    entry = working[0]
    cls = routine(entry, {}).calling(its_class).play()[0]["class"]
    if not hasattr(cls, "step") or issubclass(cls, Optimizer):
        return _unusable(item, f"it returns a {cls.__name__}, which is no scheduler")
    entry = replace(entry, returns=cls, step_takes=_step_takes(cls, options))
    entry = _with_axes(entry, {k: v for k, v in free.items() if not _LEFT_ALONE.fullmatch(k)})

    guessed = {name: value for name, value in entry.kwargs.items() if name not in given}
    notes = [f"assumed: {spelt(guessed)}"] if guessed else []
    notes.append(
        f"assumed: it is a scheduler, which is called as step({', '.join(entry.step_takes)})"
    )
    if fixed := [k for k in free if k not in entry.axes and k != "last_epoch" and k not in guessed]:
        notes.append(f"not checked: other values of {', '.join(fixed)}")
    return entry, notes


def its_class(new_optimizer: NewOptimizer, attach: Attach) -> Any:
    return [{"class": type(attach(new_optimizer()))}]


def _base_entry(item: Any) -> SchedulerInfo | None:
    """That of its nearest base in torch, if it has the same options."""
    by_class = {entry.optim_cls: entry for entry in SCHEDULERS if installed(entry)}
    base = next((cls for cls in getattr(item, "__mro__", ()) if cls in by_class), None)
    return (
        by_class[base]
        if base and parameters_of(base).keys() == parameters_of(item).keys()
        else None
    )


def _unusable(item: Any, reason: str) -> tuple[SchedulerInfo, list[str]]:
    return SchedulerInfo(item, skips=[Skip(reason)]), [f"not checked at all: {reason}"]


def _must_be_given(item: Any, name: str) -> bool:
    """It has no default, or one that is too long for a short run."""
    default = parameters_of(item)[name].default
    is_a_length = role_of(item, name) in ("warmup", "total") and type(default) is int
    return default is inspect.Parameter.empty or (is_a_length and default > STEPS)


def _value_for(item: Any, name: str) -> Any:
    if role := role_of(item, name):
        return ROLES[role][1][0]
    return 4 if re.search(rf"(^|_)({_UNIT}|period|patience)$", name) else None


def _step_takes(cls: type, options: Options) -> list[str]:
    parameters = list(get_signature(cls.step).parameters.values())[1:]  # type: ignore[attr-defined]
    takes = []
    for parameter in parameters:
        required = parameter.default is parameter.empty
        if re.search("metric|loss", parameter.name):
            takes += ["metric"] * (required or any("patience" in name for name in options))
        elif required and parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            takes.append("epoch")
    return takes


def _with_axes(entry: SchedulerInfo, defaults: Options) -> SchedulerInfo:
    """Vary each option that has a role, and each other one whose guessed value works."""
    axes, edges, unjudged = {}, [], []
    for name, default in defaults.items():
        first, role = entry.kwargs.get(name, default), role_of(entry.optim_cls, name)
        values, ends = ROLES[role][1:] if role else (_guesses(name, first), [])
        if not (is_plain(first) or role):
            continue
        results = {i: played(routine(entry, {name: value})) for i, value in enumerate(values)}
        # A crash on a value whose meaning is known is for the checks to report.
        kept = [
            values[i]
            for i, result in results.items()
            if not isinstance(result, Fault) or (role and result.crash and not result.crash.refusal)
        ]
        if others := [value for value in kept if value != first]:
            axes[name] = [first, *others]
            unjudged += [] if role else [name]
        edges += [{name: end} for end in ends if end != first]
    return replace(entry, axes=axes, edges=edges, unjudged=unjudged)


def _guesses(name: str, default: Any) -> list[Any]:
    if name.endswith("scheduler"):  # which follows a warm-up
        return [Source("torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.8)")]
    if type(default) is bool:
        return [not default]
    if type(default) is int:
        return [2]
    return [2.0 if "mul" in name else default / 2] if type(default) is float and default else []
