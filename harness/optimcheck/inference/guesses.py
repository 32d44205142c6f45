"""What a class's signature says, before anything is run."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import torch

from optim_db import FOREACH, FORLOOP, Impl, OptimizerInfo
from optim_db.configs import Axes, levels_of
from optim_db.habits import HABITS
from optim_db.impls import FAST_PATH_REFUSAL
from optim_db.options import Options
from reference_impls.signatures import get_signature

from ..subjects.code.signature import (
    FOREACH_KEYWORDS,
    IMPL_KEYWORDS,
    REQUIRED,
    TRITON_KEYWORDS,
    keywords,
)

#: Flags whose meaning is settled. Any other may need a mode that a short run does not reach.
FLAGS = ("amsgrad", "ams_bound", "amsbound", "centered", "maximize")
DECOUPLING = re.compile(
    r"decoupl\w*(wd|decay)$|(weight|wd)_decoupled?$|^decoupled?$|^adam_?w(_mode)?$"
)
STEPS = 6


def from_signature(cls: type, kwargs: Options, unset: Collection[str] = ()) -> OptimizerInfo:
    """An entry that promises nothing, and varies the options that all optimizers mean alike.

    The defaults of `unset` stand for a value that must be given.
    """
    named = {name: value for name, value in keywords(cls).items() if name not in kwargs}
    guesses: dict[str, Any] = {
        name: 0.02 if name == "lr" else 100
        for name, value in named.items()
        if (value is REQUIRED or name in unset)
        and re.search("^lr$|step|iter|epoch|^n_|^num_", name)
    }
    guesses |= {
        name: torch.optim.SGD for name, v in named.items() if v is REQUIRED and "optimizer" in name
    }
    defaults = {
        name: guesses.get(name, value)
        for name, value in named.items()
        if name not in IMPL_KEYWORDS and is_plain(guesses.get(name, value))
    }
    given = {k: v for k, v in kwargs.items() if k not in IMPL_KEYWORDS and is_plain(v)}
    defaults |= given
    first = next(iter(get_signature(cls).parameters), "")
    return OptimizerInfo(
        cls,
        kwargs={**guesses, **kwargs},
        defaults=defaults,
        axes=starting_from(axes_for(defaults), given),
        impls=_impls(named),
        steps=STEPS,
        wraps="optimizer" in first,
        takes="named_parameters"
        if first.startswith("named_")
        else "model"
        if first in ("model", "module")
        else "parameters",
        train_mode=all(callable(getattr(cls, mode, None)) for mode in ("train", "eval")),
        step_count=None,
        conventions=list(HABITS),
    )


def is_plain(value: Any) -> bool:
    items = value if isinstance(value, tuple) else [value]
    return all(type(item) in (int, float, bool, str, type(None)) for item in items)


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def decoupling_flag(defaults: Options) -> str | None:
    return next((k for k, v in defaults.items() if DECOUPLING.search(k) and type(v) is bool), None)


def axes_for(defaults: Options) -> dict[Any, list[Any]]:
    axes: dict[Any, list[Any]] = {}
    if is_number(lr := defaults.get("lr", "")):
        # An lr near 1 multiplies a step size that the optimizer works out itself.
        axes["lr"] = [float(lr), 0.6 * lr] if lr >= 0.5 else [0.02, 0.05]
    betas = defaults.get("betas")
    if isinstance(betas, tuple) and all(is_number(beta) and 0 <= beta < 1 for beta in betas):
        axes["betas"] = [betas, tuple(round(0.9 * beta**2, 3) for beta in betas)]
    if isinstance(eps := defaults.get("eps"), float):
        axes["eps"] = [eps, 1e-2]
    if is_number(momentum := defaults.get("momentum")):
        if type(nesterov := defaults.get("nesterov")) is bool:
            axes["momentum", "nesterov"] = [(momentum, nesterov), (0.6, True), (0.8, False)]
        else:
            axes["momentum"] = [momentum, 0.6]
    if is_number(defaults.get("weight_decay")):
        if flag := decoupling_flag(defaults):
            usual = defaults[flag]
            axes["weight_decay", flag] = [(0.0, usual), (0.3, not usual), (0.4, usual)]
        else:
            axes["weight_decay"] = [0.0, 0.3]
    return axes | {name: [False, True] for name in FLAGS if type(defaults.get(name)) is bool}


def starting_from(axes: Axes, given: Options) -> dict[Any, list[Any]]:
    """The axes, each led by the values that the user gave."""
    result = {}
    for (key, values), levels in zip(axes.items(), levels_of(axes), strict=True):
        # Training must make progress under the first values, so `maximize` stays off there.
        start = {k: v if k == "maximize" else given.get(k, v) for k, v in levels[0].items()}
        first = start[key] if isinstance(key, str) else tuple(start.values())
        result[key] = [first, *(value for value in values if value != first)]
    return result


def _impls(named: Options) -> list[Impl]:
    """Return one implementation for each kind of switch in `named`, after one with none enabled.

    Each disables the switches of the others, whose defaults may enable them: `True` always does,
    and `None` may, depending on the device.
    """
    foreach = [name for name in FOREACH_KEYWORDS if name in named]
    fused = ["fused"] if named.get("fused", REQUIRED) in (None, False, True) else []
    triton = [name for name in TRITON_KEYWORDS if name in named]

    def select_switches(enabled: Collection[str]) -> Options:
        return {name: name in enabled for name in (*foreach, *fused, *triton)}

    impls = [Impl(FORLOOP.name, select_switches(()))]
    if foreach:
        impls.append(replace(FOREACH, kwargs=select_switches(foreach)))
    if fused:
        kwargs = select_switches(fused)
        impls.append(Impl("fused", kwargs, dense_real_only=True, stride_refusal=FAST_PATH_REFUSAL))
    if triton:
        kwargs = select_switches(triton)
        impls.append(Impl("triton", kwargs, dense_real_only=True, single_kernel=True, triton=True))
    return impls
