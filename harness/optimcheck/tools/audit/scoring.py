"""An audit's outcome: the survivors as diffs, and the scores."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

ADVICE = """\
Most survivors need an input that the entry lacks: another value in `axes`, the end of a range in
`edges`, or a refusal in `error_inputs`. Others change nothing that a run could see.
"""


@dataclass(frozen=True, kw_only=True)
class Row:
    optimizer: str
    mutation: str
    diff: str
    killed_by: str | None
    #: Some cell runs its line.
    reached: bool
    #: For a survivor, the recorded reason why no run on a CPU could tell it from the original.
    excuse: str | None = None
    #: That reason is that its line cannot run on a CPU.
    off_cpu: bool = False
    #: It is in an inherited helper that the class has no use for, so no score counts it.
    unused: bool = False
    #: Which is meant, if its function has the same change in several places.
    place: str = ""


def survivors(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if not (row.killed_by or row.excuse or row.unused)]


def listing(rows: Sequence[Row]) -> Iterator[str]:
    for row in survivors(rows):
        remark = "" if row.reached else "; no case reaches it"
        diff = row.diff.replace("\n", f" @@ {row.place}\n", 1) if row.place else row.diff
        yield f"{row.optimizer}: survived ({row.mutation}{remark})\n{diff}\n"
    if survivors(rows):
        yield ADVICE


def scores(rows: Sequence[Row]) -> Iterator[str]:
    names = list(dict.fromkeys(row.optimizer for row in rows))
    width = max(map(len, [*names, "optimizer"]))
    counts = ("mutants", "killed", "survived", "excused", "off CPU", "unused")
    yield _line("optimizer".ljust(width), *counts, "score", "no excuses")
    for name in [*names, "all"] if names[1:] else names:
        own = [row for row in rows if name in (row.optimizer, "all")]
        killed, left = sum(bool(row.killed_by) for row in own), len(survivors(own))
        off_cpu, unused = sum(row.off_cpu for row in own), sum(row.unused for row in own)
        excused = len(own) - killed - left - off_cpu - unused
        shares = (
            f"{killed / total:.1%}" if total else "-"
            for total in (killed + left, killed + left + excused)
        )
        yield _line(name.ljust(width), len(own), killed, left, excused, off_cpu, unused, *shares)


def _line(name: str, *cells: object) -> str:
    return name + "".join(f"{cell:>11}" for cell in cells)


def to_json(rows: Sequence[Row], build: str) -> str:
    # The file's key for a row's mutation is "slip".
    mutants = [{"slip" if k == "mutation" else k: v for k, v in vars(r).items()} for r in rows]
    return json.dumps({"schema": 1, "torch": build, "mutants": mutants}, indent=1) + "\n"
