"""Rerun one case, and show it step by step."""

import argparse
import sys
import warnings
from pathlib import Path

from ..core import files
from ..core.case_ids import parse_case_id
from . import selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help="a case's id, as a report gives it")
    parser.add_argument(
        "--script", type=Path, metavar="FILE", help="shrink it, and write it in plain torch"
    )
    parser.add_argument(
        "--timeout",
        type=selection.positive,
        default=60,
        metavar="SECONDS",
        help="a case that takes longer has hung (default: 60)",
    )


def main(options: argparse.Namespace) -> int:
    address = parse_case_id(options.case)
    outputs = {"--script": options.script}
    files.require_outputs(outputs, selection.inputs([address.target]))
    selection.put_folder_last_on_path()
    from ..tools.replay.display import replay
    from ..tools.replay.rerunning import find_case

    cell, case = find_case(address)
    # The optimizer's own file may be one that the target only imports.
    files.require_outputs(outputs, _imported_files())
    with warnings.catch_warnings():  # as in a run
        warnings.simplefilter("ignore")
        return replay(cell, case, options.script, options.timeout)


def _imported_files() -> list[Path]:
    names = [getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]]
    return [Path(name) for name in names if name]
