"""Say which algorithm and variant a class computes, or the nearest, and how it departs.

Status 0 if one fits, and 1 if none does.
"""

import argparse

from ..core.wording import printable
from ..results.report import FAILED, PASSED
from . import selection

NEAREST_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_class_arguments(parser)


def main(options: argparse.Namespace) -> int:
    with selection.one_optimizer(options) as (address, item):
        from ..engine.database import declared
        from ..formulas.describing import identification
        from ..formulas.holding import best_fit, nearest
        from ..inference.probing import probe

        cls = item if isinstance(item, type) else item.optim_cls
        entry = probe(cls, options.kwargs or {}).entry
        selection.require_usable(address, entry)
        _, best = best_fit(entry, declared(entry.optim_cls))
        others = [] if best and best.holds else nearest(entry)[:NEAREST_SHOWN]
        lines = list(identification(options.target, best, others))
    print(printable("\n".join(lines)))
    return PASSED if best and not best.departures else FAILED
