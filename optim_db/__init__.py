"""What is tested: the entry types, one file of data per optimizer, and the known defects.

Nothing here imports torch.
"""

from .average_entry import AverageInfo
from .base import Entry
from .budget import Budget
from .dtypes import COMPLEX, DTYPES, FLOATING, HALF
from .entry import OptimizerInfo
from .features import FEATURES
from .functional import BETA_KEYWORDS, Functional, describe_torch_functional
from .impls import FOREACH, FORLOOP, SOLE, SOLE_GENERIC, SWITCHES, Dispatch, Impl, fused
from .names import BadInput
from .options import COUPLED, DECOUPLED, AsTensor, Decay, Replies, Source
from .quantised import Quantised, blockwise
from .releases import Since
from .scheduler_entry import SchedulerInfo
from .selectors import BAD_BETAS, Decorate, ErrorInput, Skip, negative, plain_step_count

__all__ = [
    "BAD_BETAS",
    "BETA_KEYWORDS",
    "COMPLEX",
    "COUPLED",
    "DECOUPLED",
    "DTYPES",
    "FEATURES",
    "FLOATING",
    "FOREACH",
    "FORLOOP",
    "HALF",
    "SOLE",
    "SOLE_GENERIC",
    "SWITCHES",
    "AsTensor",
    "AverageInfo",
    "BadInput",
    "Budget",
    "Decay",
    "Decorate",
    "Dispatch",
    "Entry",
    "ErrorInput",
    "Functional",
    "Impl",
    "OptimizerInfo",
    "Quantised",
    "Replies",
    "SchedulerInfo",
    "Since",
    "Skip",
    "Source",
    "blockwise",
    "describe_torch_functional",
    "fused",
    "negative",
    "plain_step_count",
]
