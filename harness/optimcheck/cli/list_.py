"""Show the entries, and the cells that a run would have."""

import argparse
import json
from collections import Counter
from pathlib import Path

from optim_db import BadInput

from ..core import files
from ..core.wording import printable
from ..reports.listing import coverage_table
from . import selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.add_argument(
        "--json",
        type=Path,
        metavar="FILE",
        help="write every cell, with the reason if it is skipped",
    )


def main(options: argparse.Namespace) -> int:
    settings, names = selection.settings(options), selection.targets(options)
    files.require_outputs({"--json": options.json}, selection.inputs(names))
    selection.put_folder_last_on_path()
    from ..engine import coverage
    from ..engine.execution import result_for
    from ..engine.planning import plan
    from ..engine.targets import resolve
    from ..subjects.host import machine

    targets = resolve(names)
    planned = plan(targets, settings)
    if not planned.cells:
        reasons = "; ".join(dict.fromkeys(str(result.reason) for result in planned.skipped))
        raise BadInput(f"nothing would run: {reasons or 'no cell matches the filters'}")

    print(printable(coverage_table(dict.fromkeys(cell.entry for cell in planned.cells))))
    counts = Counter(cell.check for cell in planned.cells)
    print(f"\n{len(planned.cells)} cells on torch {machine.BUILD}, by check:")
    for check, count in counts.items():
        print(f"{count:6}  {check}")
    for gap in coverage.uncovered_options(targets):
        print(printable(f"Not covered: {gap}"))

    if options.json:
        rows = [*(result_for(cell) for cell in planned.cells), *planned.skipped]
        fields = ("optimizer", "check", "impl", "dtype", "device")
        cells = [
            {**{name: getattr(row, name) for name in fields}, "skipped": row.reason} for row in rows
        ]
        files.write(options.json, json.dumps({"schema": 1, "cells": cells}, indent=1) + "\n")
    return 0
