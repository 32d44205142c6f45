"""The laws that a case can be held to, one a file."""

from .advice import Advises
from .asserts import Asserts
from .budget import WithinBudget
from .claimed import HeldTo, KeepsItsClaim
from .distributed import MatchesUnsharded, ReplicasAgree
from .finite import StaysFinite
from .law import Case, Law
from .moves import MovesWithItsTwin
from .reference import MatchesReference
from .refusing import ObeysOrRefuses
from .small_updates import KeepsSmallUpdates
from .traced import OnceTraced
from .twin import MatchesTwin
from .untried import Crashed, Skipped, Unknown

__all__ = [
    "Advises", "Asserts", "Case", "Crashed", "HeldTo", "KeepsItsClaim", "KeepsSmallUpdates", "Law",
    "MatchesReference", "MatchesTwin", "MatchesUnsharded", "MovesWithItsTwin", "ObeysOrRefuses",
    "OnceTraced", "ReplicasAgree", "Skipped", "StaysFinite", "Unknown", "WithinBudget",
]  # fmt: skip
