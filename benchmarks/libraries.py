"""Run every optimizer class of some packages with no entry, and draw failing causes to read.

    python benchmarks/libraries.py sweep FILE [MODULE...] [--skip module:Class]
    python benchmarks/libraries.py draw FILE --seed N

`nox -s libraries` makes an environment for it. The manual has the figures.
"""

import argparse
import contextlib
import gc
import io
import json
import math
import os
import random
import statistics
import sys
import time
from pathlib import Path

MODULES = (
    "pytorch_optimizer", "torch_optimizer", "timm.optim", "optimi", "lion_pytorch",
    "schedulefree", "bitsandbytes.optim", "heavyball",
)  # fmt: skip
#: Nearly any class that can be built gets a verdict from these, so they do not count.
EASY_CHECKS = {"defaults", "errors", "hooks"}
ENOUGH_CHECKS = 5
DRAWN = 30
#: A class that is skipped counts against both figures.
UNCHECKED = {"seconds": math.inf, "planned": 0, "checks": [], "notes": [], "results": []}
UNCHECKED["reach"] = {"lines": 0, "reached": 0, "missed": []}


def measured(address):
    from optimcheck.checks.shared.registry import all_checks
    from optimcheck.core.caches import Caches
    from optimcheck.core.settings import Settings
    from optimcheck.engine.execution import run_cell
    from optimcheck.engine.planning import plan
    from optimcheck.engine.targets import resolve
    from optimcheck.subjects.code.reach import Reach
    from optimcheck.subjects.host.torch_state import isolated

    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        (target,) = resolve([address])
        cells = plan([target], Settings(devices=["cpu"])).cells
        with (cells[0].caches if cells else Caches()).active():
            reach = Reach(target.entry)
        with reach.measured():
            results = list(map(run_cell, cells))
        seconds = time.process_time() - start
        with isolated(), Caches.own():
            planned = sum(1 for cell in cells for _ in all_checks()[cell.check].cases(cell))
    conclusive = {r.check for r in results if r.verdict in ("passed", "failed", "known")}
    return {
        "seconds": seconds,
        "planned": planned,
        "checks": sorted(conclusive - EASY_CHECKS),
        "notes": target.notes,
        "reach": reach.to_json(),
        "results": [result.to_json() for result in results],
    }


def sweep(file, modules, skipped):
    """Replaces, in the file, what it holds of these modules."""
    os.environ["OMP_NUM_THREADS"] = "1"
    sys.path.append(str(Path(__file__).parents[1] / "tests/libraries/stand_ins"))
    import torch

    from optimcheck.engine.targets import addresses

    torch.optim.SGD([torch.zeros(1)], lr=1)  # the first optimizer imports the compiler
    swept = json.loads(file.read_text()) if file.exists() else {}
    for module in modules or MODULES:
        classes = addresses([module])
        swept[module] = {}
        for address in classes:
            gc.freeze()  # so that no class pays for a search through the others' results
            swept[module][address] = UNCHECKED if address in skipped else measured(address)
        file.write_text(json.dumps(swept))
        rows = swept[module].values()
        enough = sum(len(row["checks"]) >= ENOUGH_CHECKS for row in rows)
        seconds = [row["seconds"] for row in rows]
        results = [result for row in rows for result in row["results"]]
        judged, not_run = (sum(len(r[key]) for r in results) for key in ("cases", "skipped_cases"))
        planned = sum(row["planned"] for row in rows)
        reaches = [row["reach"] for row in rows if row["planned"]]
        reached, lines = (sum(reach[key] for reach in reaches) for key in ("reached", "lines"))
        whole = sum(not reach["missed"] for reach in reaches)
        print(
            f"{module}: {enough} of {len(rows)} classes have {ENOUGH_CHECKS} conclusive checks; "
            f"CPU seconds: median {statistics.median(seconds):.2f}; "
            f"reach {reached / lines:.1%}, and complete for {whole} of {len(reaches)} that ran; "
            f"{len(causes_in(swept[module]))} failing causes; "
            f"{planned} cases planned, {judged} judged, {not_run} not run",
            flush=True,
        )


def causes_in(classes):
    """As `optimcheck run MODULE` groups them."""
    from optimcheck.results.causes import causes_of
    from optimcheck.results.records import Result

    return causes_of(Result.from_json(r) for row in classes.values() for r in row["results"])


def draw(file, seed):
    swept = json.loads(file.read_text())
    causes = [(module, cause) for module in sorted(swept) for cause in causes_in(swept[module])]
    print(f"{DRAWN} of {len(causes)} failing causes, drawn with seed {seed}:")
    for index in sorted(random.Random(seed).sample(range(len(causes)), DRAWN)):
        module, cause = causes[index]
        print(f"{module}: {cause.headline}\n    {cause.example().finding.case}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("command", choices=["sweep", "draw"])
    parser.add_argument("file", type=Path)
    parser.add_argument("modules", nargs="*")
    parser.add_argument("--skip", action="append", default=[], help="a class that is too slow")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.command == "sweep":
        sweep(options.file, options.modules, options.skip)
    else:
        draw(options.file, options.seed)
