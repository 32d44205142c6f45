"""Splitting a run over machines, and merging their reports."""

import itertools
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from optim_db import BadInput

from ..core.cell import Cell
from ..core.wording import some
from .records import Result
from .report import Report


class Shard(NamedTuple):
    #: From 1.
    number: int = 1
    of: int = 1

    def take[Row: (Cell, Result)](self, rows: Sequence[Row]) -> list[Row]:
        """This shard's rows. Each goes by its id, and so stays in its shard as others are added."""
        return [
            row for row in rows if zlib.crc32(ascii(row.id).encode()) % self.of == self.number - 1
        ]

    def positions[Row: (Cell, Result)](self, rows: Sequence[Row]) -> dict[str, int]:
        """By id, where each of this shard's rows is among all."""
        own = {row.id for row in self.take(rows)}
        return {row.id: index for index, row in enumerate(rows) if row.id in own}


def merge(reports: Mapping[Path, Report]) -> Report:
    (first_path, first), *others = reports.items()
    if not first.shard and not others:
        return first

    by_number: dict[int, Path] = {}
    for path, report in reports.items():
        if not report.shard:
            raise BadInput(f"{path}: is a whole run, and only shards can be merged")
        for name, ours in _identity(first).items():
            if (theirs := _identity(report).get(name)) != ours:
                raise BadInput(
                    f"{path}: is not of the same run as {first_path}: "
                    f"{name} is {theirs!r}, against {ours!r}"
                )
        if (number := report.shard["number"]) in by_number:
            raise BadInput(f"{path}: is shard {number}, and so is {by_number[number]}")
        by_number[number] = path

    count = _identity(first)["the number of shards"]
    if absent := [f"{n}/{count}" for n in range(1, count + 1) if n not in by_number]:
        raise BadInput(f"the set is incomplete: it lacks shard {some(absent, 8)}")
    return _merged([reports[by_number[number]] for number in sorted(by_number)])


def _identity(report: Report) -> dict[str, Any]:
    shard = report.shard or {}
    return {
        "the number of shards": shard.get("of"),
        **report.settings,
        "torch": report.build,
        "optimcheck": report.environment.get("optimcheck"),
        "the code tested": [
            (p["name"], p["version"], p.get("digest")) for p in report.environment.get("tested", ())
        ],
        "the digest of its cells": shard.get("plan"),
    }


def _merged(shards: list[Report]) -> Report:
    def joined(name: str) -> list[Any]:
        return list(dict.fromkeys(item for shard in shards for item in getattr(shard, name)))

    rounds = itertools.zip_longest(*(shard.results for shard in shards))
    # Shards that do not say where their rows were have been dealt them in turn.
    order = {k: v for shard in shards for k, v in (shard.shard or {}).get("order", {}).items()}
    results = [result for dealt in rounds for result in dealt if result]
    stops = [shard.stopped for shard in shards if shard.stopped]
    merged = replace(
        shards[0],
        shard=None,
        reach={},
        results=sorted(results, key=lambda result: order.get(result.id, 0)),
        warnings=joined("warnings"),
        missing=joined("missing"),
        errors=joined("errors"),
        stopped=max(stops, key=lambda stop: stop == "interrupted", default=None),
        scripts={case: text for shard in shards for case, text in shard.scripts.items()},
    )
    for shard in shards:
        merged.add_reach(shard.reach)
    return merged
