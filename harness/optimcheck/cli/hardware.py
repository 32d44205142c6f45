"""Run the known defects' reproducers and the gate on a GPU, and write one small file about it.

It needs no network, and uses every core. The file is saved as the run goes, so one that is stopped
keeps what it has. The status is the gate's.
"""

import argparse
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from optim_db import BadInput

from ..core import files, forking
from ..core.errors import HarnessError
from ..core.settings import PROFILES, Settings
from ..reports import terminal
from ..results.records import Result
from ..tools.hardware import reproducers
from ..tools.hardware.record import Record
from ..workers.child import cores
from ..workers.journal import Request
from ..workers.parent import run_gate
from . import selection

#: Seconds for all the reproducers, and for one cell.
TIMEOUT = 1800


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets", nargs="*", metavar="NAME", help="the entries to run (default: all)"
    )
    parser.add_argument(
        "--device", metavar="NAME", help="the device to check; by default, the first that is no CPU"
    )
    parser.add_argument(
        "--profile",
        choices=PROFILES,
        default="gate",
        help="full also tries a very large tensor (default: gate)",
    )
    parser.add_argument(
        "-n", type=int, default=cores(), metavar="N", help="how many worker processes to use"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("optimcheck-hardware.json"),
        metavar="FILE",
        help="the file to write (default: optimcheck-hardware.json)",
    )


def main(options: argparse.Namespace) -> int:
    path, workers = options.output, max(1, options.n)
    files.require_outputs({"--output": path}, selection.inputs(options.targets))
    print(f"Running the reproducers, and then the gate. Saving to {path}.", file=sys.stderr)
    # This process stays without torch, as the gate's parent.
    record = _in_a_fork(functools.partial(_reproduced, options.device, workers, path))
    settings = Settings(devices=list(record.environment["devices"]), profile=options.profile)
    request = Request(
        targets=options.targets,
        settings=settings,
        workers=workers if workers > 1 else 0,
        timeout=TIMEOUT,
    )
    with terminal.progress() as show:

        def progress(done: int, total: int, latest: Result | None) -> None:
            record.planned_cells = total
            if latest:
                record.add(latest)
            record.save(path)
            show(done, total, latest)

        report = run_gate(request, progress)
    record.finish(report)
    record.save(path)
    terminal.show(report)
    print(f"Wrote {path}", file=sys.stderr)
    return report.conclusion()[0]


def _in_a_fork[T](function: Callable[[], T]) -> T:
    result = forking.forked(function, TIMEOUT)
    if isinstance(result, forking.Death):
        raise HarnessError(f"torch could not be started: {result.symptom}")
    return result


def _reproduced(asked: str | None, workers: int, path: Path) -> Record:
    from ..subjects.host import torch_state

    torch_state.warm_up()
    # A process that has touched a GPU cannot fork, so even finding one takes a fork.
    record = Record(environment=_in_a_fork(functools.partial(_environment, asked)))
    (device,) = record.environment["devices"]
    for defect, outcome in reproducers.outcomes(device, workers):
        record.reproducers[defect] = outcome
        record.save(path)
    return record


def _environment(asked: str | None) -> dict[str, Any]:
    from ..subjects.host import devices, machine

    found = devices.present([asked]) if asked else devices.present([])[1:2]
    if not found:
        raise BadInput(f"torch {machine.BUILD} sees no GPU; name a device with --device")
    environment = machine.environment(found)
    del environment["torch_path"]  # the file is for sending, and that may hold a user's name
    return environment
