"""A conformance harness for PyTorch optimizers. The names listed here are the public ones."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import reference_impls as references
    from optim_db import (
        COMPLEX,
        COUPLED,
        DECOUPLED,
        FLOATING,
        FOREACH,
        FORLOOP,
        HALF,
        AverageInfo,
        Budget,
        Decay,
        Decorate,
        Dispatch,
        ErrorInput,
        Functional,
        Impl,
        OptimizerInfo,
        Quantised,
        Replies,
        SchedulerInfo,
        Since,
        Skip,
        Source,
        blockwise,
        fused,
    )
    from optim_db.algorithms.formula import Formula
    from optim_db.averages import AVERAGES
    from optim_db.extending import extended
    from optim_db.optimizers import DATABASE
    from optim_db.schedulers import SCHEDULERS
    from reference_impls import ema, modifiers

    from .api import check_optimizer, optims, parametrize_with_checks
    from .tools.setup.checking import check_setup

__all__ = [
    "AVERAGES", "COMPLEX", "COUPLED", "DATABASE", "DECOUPLED", "FLOATING", "FOREACH", "FORLOOP",
    "HALF", "SCHEDULERS", "AverageInfo", "Budget", "Decay", "Decorate", "Dispatch", "ErrorInput",
    "Formula", "Functional", "Impl", "OptimizerInfo", "Quantised", "Replies", "SchedulerInfo",
    "Since", "Skip", "Source", "blockwise", "check_optimizer", "check_setup", "ema", "extended",
    "fused", "modifiers", "optims", "parametrize_with_checks", "references",
]  # fmt: skip

_HOMES = {
    "DATABASE": "optim_db.optimizers",
    "SCHEDULERS": "optim_db.schedulers",
    "AVERAGES": "optim_db.averages",
    "extended": "optim_db.extending",
    "ema": "reference_impls",
    "modifiers": "reference_impls",
    "check_setup": "optimcheck.tools.setup.checking",
    "Formula": "optim_db.algorithms.formula",
    **dict.fromkeys(("check_optimizer", "optims", "parametrize_with_checks"), "optimcheck.api"),
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    # Every pytest run imports this package for its plugin, and must not pay for the rest.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "references":
        return importlib.import_module("reference_impls")
    return getattr(importlib.import_module(_HOMES.get(name, "optim_db")), name)
