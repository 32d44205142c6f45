"""The table of what the database covers."""

from collections.abc import Iterable

from optim_db import DTYPES, Entry, configs

_SHORT = dict(zip(DTYPES, ("f16", "bf16", "f32", "f64", "c64", "c128"), strict=True))


def coverage_table(entries: Iterable[Entry]) -> str:
    rows = [("optimizer", "implementations", "dtypes", "configs", "options")]
    rows += [
        (
            entry.name,
            " ".join(impl.name for impl in entry.impls)
            if entry.kind == "optimizer"
            else f"({entry.kind})",
            " ".join(_SHORT[d] for d in entry.dtypes) if entry.kind != "scheduler" else "",
            str(len(entry.configs())),
            " ".join(getattr(entry, "defaults", configs.richest(entry.levels))),
        )
        for entry in entries
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
