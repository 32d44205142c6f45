"""The entry for an average that has none, from its signature and from trial runs."""

import inspect
import re
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from optim_db import AverageInfo, Skip
from optim_db.averages import AVERAGED_MODEL
from optim_db.options import Options, spelt
from reference_impls.signatures import get_signature

from ..judging.outcome import Fault
from ..judging.routines import played
from ..results.verdicts import NO_MEMORY
from ..subjects.average import Attach, Update, new_model, routine, tensors_of
from .trial_errors import is_defect, restrict_to_check

_UPDATES = ("update_parameters", "update", "step")
#: Small enough that the usual warm-ups reach them in a short run.
DECAYS = [0.6, 0.9]


class AverageClaim(NamedTuple):
    #: Whether the formula was judged, and against what.
    words: str
    #: False if it crashes when it is built or first updated, so that `keeps` is unknown.
    can_update: bool = True


def is_an_average(item: Any) -> bool:
    """A class that is named like one, is built on a model or its parameters, and can be updated."""
    if not inspect.isclass(item) or hasattr(item, "param_groups") or not _method(item):
        return False
    named = any(re.search("EMA|Ema|SWA|(?i:averag|polyak)", cls.__name__) for cls in item.__mro__)
    return named and not issubclass(item, torch.optim.Optimizer) and bool(_takes(_options(item)))


def probe(cls: type, given: Options) -> tuple[AverageInfo, list[str]]:
    """Its entry, and what was assumed. `given` are options from the command line."""
    base, options = AVERAGED_MODEL.optim_cls, _options(cls)
    if issubclass(cls, base) and options.keys() == _options(base).keys() and not given:
        note = f"assumed: it computes what its base {base.__name__} does, and is held to that entry"
        own = replace(AVERAGED_MODEL, target=cls, name="", update_bn=None)
        return (AVERAGED_MODEL, []) if cls is base else (own, [note])

    defaults = {name: value for name, value in list(options.items())[1:] if name not in given}
    decay = next((name for name in ("decay", "beta", "ema_decay") if name in defaults), None)
    axes: dict[str, list[Any]] = {decay: DECAYS} if decay else {}
    for name in (name for name, default in defaults.items() if type(default) is int):
        # A short run must pass the first updates, which may only copy, and must skip none.
        if re.search("every$|interval$|after|start|warmup_steps", name):
            axes[name] = [1, 2] if re.search("every|interval", name) else [0, 2]
    entry = AverageInfo(
        cls,
        kwargs={**{name: values[0] for name, values in axes.items()}, **given},
        takes=_takes(options) or "",
        update=_update(cls),
        decay=decay,
        claim=AverageClaim(
            f"judged: it is an exponential average with its {decay}, after any warm-up"
            if decay
            else "not judged: it is held only to the weights that it has in float64"
        ),
    )
    found = played(plain := routine(entry, {}, "float32", "cpu").calling(holders))
    if isinstance(found, Fault) and is_defect(plain):
        reason = "it cannot make an update, which `reference` reports"
        entry = replace(
            entry, dtypes=["float32"], claim=AverageClaim(f"not judged: {reason}", can_update=False)
        )
        return restrict_to_check(entry, "reference", reason), [f"not probed, since {reason}"]
    if isinstance(found, Fault) or not found[0]:
        why = found.symptom if isinstance(found, Fault) else "no attribute holds the average"
        reason = f"it cannot be run with {spelt(plain.options) or 'no options'}: {why}"
        reason += "; pass --kwargs, or write an entry"
        if isinstance(found, Fault) and found.crash and found.crash.lacks_memory:
            reason = NO_MEMORY.reason
        return replace(entry, skips=[Skip(reason)]), [f"not checked at all: {reason}"]
    entry = replace(entry, keeps=next(iter(found[0])))
    for name, default in defaults.items():
        if type(default) is bool and "lazy" not in name:
            result = played(routine(entry, {name: not default}, "float32", "cpu"))
            if not (isinstance(result, Fault) and result.crash and result.crash.refusal):
                axes[name] = [default, not default]
    notes = [f"assumed: it is an average, kept in .{entry.keeps} and updated by {entry.update}"]
    if fixed := [name for name in defaults if name not in axes]:
        notes.append(f"not checked: other values of {', '.join(fixed)}")
    return replace(entry, axes=axes), notes


def holders(attach: Attach, update: Update) -> Any:
    """The attributes that hold a copy of the model's weight."""
    average = attach(model := new_model("float32", "cpu", ""))
    update(average, model, 1)
    found = {}
    for name, item in {**vars(average).get("_modules", {}), **vars(average)}.items():
        if isinstance(item, torch.nn.Module | list | dict) and item is not model:
            weight = tensors_of(item, model).get("weight")
            if getattr(weight, "shape", None) == model.weight.shape:
                found[name] = weight is not model.weight
    # The model's own tensors may be kept too, to update from.
    return [dict.fromkeys(sorted(found, key=lambda name: not found[name]), 0.0)]


def _options(cls: type) -> dict[str, Any]:
    parameters = list(get_signature(cls.__init__).parameters.values())[1:]  # type: ignore[misc]
    return {
        p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }


def _takes(arguments: Options) -> str | None:
    first = next(iter(arguments), "")
    if "param" in first:
        return "parameters"
    return "model" if re.search("model|module|net", first) else None


def _method(cls: type) -> str | None:
    return next((name for name in _UPDATES if callable(getattr(cls, name, None))), None)


def _update(cls: type) -> str:
    method = _method(cls) or ""
    arguments = dict(list(get_signature(getattr(cls, method)).parameters.items())[1:])
    given = {"model": ["model"], "parameters": ["model.parameters()"], None: []}[_takes(arguments)]
    given += ["step=step"] * ("step" in arguments)
    return f"average.{method}({', '.join(given)})"
