"""Run the checks."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from optim_db import BadInput

from ..core import files, git, heartbeat
from ..reports import terminal
from ..results.baseline import reading, updating, waiver
from ..results.report import COULD_NOT_RUN, Report
from ..results.shards import Shard
from ..tools.replay.batch import add_scripts
from ..workers import child
from ..workers.journal import Request
from ..workers.parent import run_gate
from . import outputs, selection

# Each worker imports torch, and holds a context on any GPU. Beyond this, few runs gain.
MOST_AUTO_WORKERS = 4
BASELINE_SEEDS = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.add_argument(
        "--changed",
        metavar="REF",
        help="only the optimizers that the diff against a git ref can affect; '' for all",
    )
    group = add_running_arguments(parser)
    group.add_argument("--shard", type=_shard, metavar="I/N", help="run part I of N, from 1")
    group.add_argument(
        "--as-base",
        action="store_true",
        help="for `compare`: leave out absent targets, and ignore --changed, --baseline and -x",
    )
    add_judging_arguments(parser).add_argument(
        "--update-baseline",
        action="store_true",
        help="add this run's causes to the baseline, and remove its stale entries",
    )
    outputs.add_arguments(parser)


def add_running_arguments(parser: argparse.ArgumentParser) -> Any:
    parser.set_defaults(shard=None, changed=None, update_baseline=False, as_base=False)
    group = parser.add_argument_group("running")
    group.add_argument(
        "-n",
        type=_workers,
        default=0,
        metavar="N|auto",
        help="how many worker processes; auto takes one for each core, up to 4",
    )
    group.add_argument("-x", action="store_true", help="stop at the first failure")
    group.add_argument(
        "--timeout",
        type=selection.positive,
        metavar="SECONDS",
        help="one step that takes longer has hung (default: 120; full profile: 900)",
    )
    group.add_argument(
        "--memory",
        type=selection.positive,
        metavar="GIB",
        help="the memory that a cell or probing may take "
        "(default: 4; full profile: half of the machine's)",
    )
    return group


def add_judging_arguments(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("judging")
    group.add_argument(
        "--strict",
        action="store_true",
        help="also fail on conventions, inconclusive cells, uncovered options and "
        "stale baseline entries",
    )
    group.add_argument(
        "--no-known-defects", action="store_true", help="report torch's known defects as failures"
    )
    group.add_argument(
        "--baseline", type=Path, metavar="FILE", help="a TOML file of old faults to tolerate"
    )
    return group


def _shard(text: str) -> Shard:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, not {text!r}")
    return Shard(int(number), int(count))


def _workers(text: str) -> int:
    if text != "auto" and not text.isdigit():
        raise argparse.ArgumentTypeError(f"expected a number or auto, not {text!r}")
    count = min(child.cores(), MOST_AUTO_WORKERS) if text == "auto" else int(text)
    return count if count > 1 else 0


def main(options: argparse.Namespace) -> int:
    if options.as_base:
        vars(options).update(changed=None, baseline=None, update_baseline=False, x=False)
    request = request_for(options)
    report = _run(request)
    if options.update_baseline:
        _update_baseline(options.baseline, request, report)
    if options.html or options.markdown or options.shard:
        add_scripts(report, request.timeout)
    return outputs.publish(report, options)


def request_for(options: argparse.Namespace) -> Request:
    settings = selection.settings(
        options,
        strict=options.strict,
        known_defects=not options.no_known_defects,
        fingerprints=bool(options.json),
        memory=options.memory,
    )
    targets = selection.targets(options)
    outputs.require_safe(options, selection.inputs(targets))
    return Request(
        targets=targets,
        settings=settings,
        shard=options.shard,
        diff=git.diff_against(options.changed) if options.changed else None,
        waivers=_waivers(options),
        workers=options.n,
        stop_at_first_failure=options.x,
        timeout=options.timeout or (900 if settings.profile == "full" else heartbeat.TIMEOUT),
        skip_absent=options.as_base,
    )


def _run(request: Request) -> Report:
    with terminal.progress() as progress:
        return run_gate(request, progress)


def _waivers(options: argparse.Namespace) -> list[waiver.Waiver]:
    if options.update_baseline:
        if not options.baseline:
            raise BadInput("--update-baseline needs --baseline FILE")
        if options.x or options.shard or options.changed:
            raise BadInput("--update-baseline needs a whole run, without -x, --shard or --changed")
        files.require_writable(options.baseline)
        if not options.baseline.exists():
            return []
    return reading.read(options.baseline) if options.baseline else []


def _update_baseline(path: Path, request: Request, report: Report) -> None:
    reports = [report]
    outdated = any(entry.is_absent(report) for entry in request.waivers) or any(
        result.fails(report.strict) for result in report.results
    )
    # A fault near the tolerance shows in other cases on other seeds. Its entry must cover them.
    for seed in range(request.settings.seed + 1, request.settings.seed + BASELINE_SEEDS):
        if outdated and reports[-1].conclusion()[0] != COULD_NOT_RUN:
            print(f"{path}: running seed {seed} too, so that it holds for any", file=sys.stderr)
            reports.append(_run(replace(request, settings=replace(request.settings, seed=seed))))
    status, reason = reports[-1].conclusion()
    if status == COULD_NOT_RUN:
        report.warnings.append(f"{path} was not updated; {reason}")
        report.stopped, report.errors = reports[-1].stopped, reports[-1].errors
        return
    added, removed = updating.update(path, reports)
    waiver.apply(report, reading.read(path))
    print(f"{path}: added {added} and removed {removed} of its entries", file=sys.stderr)
