"""Mutants of torch.optim that no run on a CPU can tell from the original.

`optimcheck audit` leaves them out of its score. Rounding, and the words of an error, do not count
as a difference. A mutant that some use of the class would show, however rare, does not belong here.

`excuses.diff` has a paragraph for each reason, with each mutant as the audit prints it, under the
functions that have it. An excuse fits one mutant of a function. Where several make the same change,
it must name its place after a second `@@`: "under" the line that opens its block, or "after" the
statement before it.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Excuse(NamedTuple):
    reason: str
    #: The line cannot run on a CPU at all.
    off_cpu: bool


@cache
def _excuses() -> dict[tuple[str, ...], Excuse]:
    excuses: dict[tuple[str, ...], Excuse] = {}
    for paragraph in Path(__file__).with_suffix(".diff").read_text().split("\n\n"):
        title, *lines = paragraph.splitlines()
        excuse = Excuse(title.removeprefix("# "), title.startswith("# Off the CPU"))
        for header, before, after in zip(lines[::3], lines[1::3], lines[2::3], strict=True):
            functions, _, place = header.removeprefix("@@ ").partition(" @@ ")
            excuses |= {(name, place, before, after): excuse for name in functions.split()}
    return excuses


def excuse_for(diff: str, places: Iterable[str]) -> Excuse | None:
    """The excuse for a mutant, given the places that tell it from its lookalikes."""
    header, *change = diff.split("\n")
    for place in places:
        if excuse := _excuses().get((header.split()[-1], place, *change)):
            return excuse
    return None
