"""Break an optimizer's source in memory, many ways, and list the faults that the gate misses.

It runs on the CPU. The score is the share of mutants killed, leaving out those that are on
record as ones that no run could tell from the original, and those in inherited helpers that the
class never calls.
"""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rich.progress import Progress

from optim_db import BadInput
from optim_db.excuses import excuse_for

from ..core import files, forking
from ..core.heap import freeze_heap
from ..core.wording import printable, some
from ..reports.terminal import console
from ..results.report import FAILED, PASSED
from ..tools.audit import scoring
from ..workers.child import cores
from . import selection

if TYPE_CHECKING:
    from ..core.cell import Cell
    from ..tools.audit.mutants import Mutant
    from ..tools.audit.patching import Patchable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.add_argument(
        "-n", type=int, default=cores(), metavar="N", help="how many mutants to run at a time"
    )
    parser.add_argument(
        "--sample", type=int, metavar="N", help="run only every Nth mutant, from --seed on"
    )
    parser.add_argument(
        "--compare", action="store_true", help="also count what `compare` with the original finds"
    )
    parser.add_argument("--strict", action="store_true", help="give status 1 if any survives")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write how every mutant fared")


def main(options: argparse.Namespace) -> int:
    settings = selection.settings(options, fingerprints=options.compare)
    names = selection.targets(options)
    if not forking.AVAILABLE or set(settings.devices) - {"cpu"}:
        raise BadInput("an audit forks for each mutant, so it needs Linux or macOS, and the CPU")
    files.require_outputs({"--json": options.json}, selection.inputs(names))
    # Neither threads nor a GPU survive a fork.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")
    selection.put_folder_last_on_path()
    from ..engine.planning import plan
    from ..engine.targets import resolve
    from ..subjects.host.machine import BUILD
    from ..tools.audit.mutants import mutants_of
    from ..tools.audit.patching import functions_of, home_of

    # torch's schedulers share one file, and a mutant of their base may show in any of them.
    together = defaultdict(list)
    for target in resolve(names):
        shares = target.entry.kind != "optimizer" and str(target.entry.target).startswith("torch.")
        together[home_of(target.entry) if shares else target.address].append(target)
    on_the_cpu = replace(settings, devices=["cpu"])
    plans = [plan(targets, on_the_cpu).cells for targets in together.values()]
    every = max(1, options.sample or 1)
    work = []
    for cells in filter(None, plans):
        functions = functions_of(*dict.fromkeys(cell.entry for cell in cells))
        work.append((cells, functions, mutants_of(functions)[settings.seed % every :: every]))
    if not any(mutants for *_, mutants in work):
        raise BadInput("nothing to audit: no cell matches the filters, or no code was found")
    freeze_heap()
    rows = list(_audited(work, options.n))
    if options.json:
        files.write(options.json, scoring.to_json(rows, BUILD))
    print(printable("\n".join([*scoring.listing(rows), *scoring.scores(rows)])))
    return FAILED if options.strict and scoring.survivors(rows) else PASSED


def _audited(
    work: "list[tuple[list[Cell], list[Patchable], list[Mutant]]]", workers: int
) -> Iterator[scoring.Row]:
    from ..tools.audit.killing import MutationRun

    errors = console(stderr=True)
    # The bar has no thread of its own, since this process forks.
    with Progress(console=errors, auto_refresh=False, transient=True) as bar:
        task = bar.add_task("mutants", total=sum(len(mutants) for *_, mutants in work))
        for cells, functions, mutants in work:
            entry, run = cells[0].entry, MutationRun(cells, functions, mutants)
            alone = all(cell.entry is entry for cell in cells)
            name = entry.name if alone else entry.optim_cls.__module__.rpartition(".")[2]
            if run.failing:
                errors.print(
                    printable(f"Red already, so only new faults count: {some(run.failing)}")
                )
            in_torch = entry.optim_cls.__module__.startswith("torch.")
            for mutant, trial in zip(mutants, run.fates(workers), strict=True):
                excusable = in_torch and not trial.killed_by
                excuse = excuse_for(mutant.diff, mutant.places) if excusable else None
                yield scoring.Row(
                    optimizer=name,
                    mutation=mutant.mutation,
                    diff=mutant.diff,
                    killed_by=trial.killed_by,
                    reached=trial.reached,
                    excuse=excuse.reason if excuse else None,
                    off_cpu=bool(excuse and excuse.off_cpu),
                    unused=trial.unused,
                    place=mutant.places[0] if mutant.places else "",
                )
                bar.update(task, advance=1, refresh=True)
            if not errors.is_terminal:
                errors.print(printable(f"{name}: {len(mutants)} mutants run"))
