"""The known defects of torch.optim. Each was reproduced in plain torch before it was recorded."""

from . import (
    autograd,
    averages,
    checkpoints,
    combined_schedulers,
    complex_numbers,
    formulas,
    fused_kernels,
    gpus,
    inputs,
    lifecycle,
    number_formats,
    precision,
    resumed_schedulers,
    schedulers,
    sharding,
    sparse_gradients,
)
from .record import KnownDefect, Match, Repair

# A finding that two defects could account for goes to the first. Repairs nest in this order too.
DEFECTS: tuple[KnownDefect, ...] = (
    *formulas.DEFECTS,
    *lifecycle.DEFECTS,
    *fused_kernels.DEFECTS,
    *complex_numbers.DEFECTS,
    *sparse_gradients.DEFECTS,
    *inputs.DEFECTS,
    *checkpoints.DEFECTS,
    *precision.DEFECTS,
    *autograd.DEFECTS,
    *number_formats.DEFECTS,
    *sharding.DEFECTS,
    *gpus.DEFECTS,
    *schedulers.DEFECTS,
    *resumed_schedulers.DEFECTS,
    *combined_schedulers.DEFECTS,
    *averages.DEFECTS,
)

DEFECT_IDS = frozenset(defect.id for defect in DEFECTS)

__all__ = ["DEFECTS", "DEFECT_IDS", "KnownDefect", "Match", "Repair"]
