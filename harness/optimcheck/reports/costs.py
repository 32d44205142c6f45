"""The table of what a step costs in each implementation."""

from collections.abc import Iterable

from optim_db.budget import COUNTS

from ..core.wording import printable
from ..results.records import Result

HEADINGS = ("optimizer", "impl", "device", *(name.replace("_", " ") for name in COUNTS))
EXPLANATION = (
    "One step on 8 tensors, with the plainest options. Memory is in multiples of their size."
)


def cost_rows(results: Iterable[Result]) -> list[tuple[str, ...]]:
    rows = []
    for result in results:
        shown = (case.cost for case in result.cases if case.label in ("plainest", "compiled"))
        counts = {name: n for cost in shown if cost for name, n in cost.counts.items()}
        if counts and result.dtype == "float32":
            numbers = (f"{counts[name]:g}" if name in counts else "-" for name in COUNTS)
            rows.append((result.optimizer, str(result.impl), result.device, *numbers))
    return rows


def cost_table(results: Iterable[Result]) -> str:
    """Empty if nothing was counted."""
    rows = [list(map(printable, row)) for row in (HEADINGS, *cost_rows(results))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([EXPLANATION, *lines]) if rows[1:] else ""
