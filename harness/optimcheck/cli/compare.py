"""Show what a change broke, fixed, changed or stopped testing.

Status 1 if it broke something, moved an optimizer's numbers, made a step cost more or stopped
testing something, whatever would waive it.
"""

import argparse
import sys
from pathlib import Path

from optim_db import BadInput

from ..core import files
from ..core.project import PYPROJECT
from ..reports import markdown, terminal
from ..results.comparison import compare, require_two_trees, same_inputs
from ..results.report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", type=Path, metavar="BASE.json", help="the report before the change")
    parser.add_argument("new", type=Path, metavar="NEW.json", help="the report after it")
    parser.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="NAME",
        help="an optimizer whose numbers or costs were meant to change; may be repeated",
    )
    parser.add_argument(
        "--markdown", type=Path, metavar="FILE", help="write Markdown, for a job summary"
    )


def main(options: argparse.Namespace) -> int:
    files.require_outputs({"--markdown": options.markdown}, [options.base, options.new, PYPROJECT])
    base, new = Report.read(options.base), Report.read(options.new)
    has_nothing = base.absent or base.is_an_empty_shard
    if (
        base.missing
        or base.errors
        or not (base.tested_anything or base.counted_costs or has_nothing)
    ):
        raise BadInput(f"{options.base}: that run is incomplete, so it cannot serve as a base")
    require_two_trees(base, new)
    if not same_inputs(base, new):
        print("Warning: with another seed or profile, the comparison is coarser", file=sys.stderr)
    comparison = compare(base, new, options.accept)
    if options.markdown:
        files.write(options.markdown, markdown.render_comparison(comparison))
    terminal.show_comparison(comparison)
    return comparison.status
