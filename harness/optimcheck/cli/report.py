"""Merge the JSON reports of shards, or show one report again in any format."""

import argparse
from pathlib import Path

from ..core.project import PYPROJECT
from ..results.baseline import reading, waiver
from ..results.report import Report
from ..results.shards import merge
from . import outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", nargs="+", type=Path, metavar="REPORT.json", help="from --json")
    parser.add_argument(
        "--baseline", type=Path, metavar="FILE", help="waive its faults, and find its stale entries"
    )
    outputs.add_arguments(parser)


def main(options: argparse.Namespace) -> int:
    outputs.require_safe(options, [*options.reports, PYPROJECT])
    report = merge({path: Report.read(path) for path in options.reports})
    if options.baseline:
        waiver.apply(report, reading.read(options.baseline))
    return outputs.publish(report, options)
