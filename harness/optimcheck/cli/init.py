"""Draft an entry for a class, from its signature and from trial runs.

Given the name of a shipped entry, it drafts the lines that add the class's new options to it.
"""

import argparse
import json
import sys
from pathlib import Path

from optim_db import BadInput, OptimizerInfo

from ..core import files
from . import selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_class_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a new file (default: standard output)"
    )


def main(options: argparse.Namespace) -> int:
    if options.output and not files.is_stream(options.output):
        files.require_writable(options.output)
        if options.output.resolve().exists():
            raise BadInput(f"{options.output}: exists already; name another file")
    with selection.one_optimizer(options) as (address, item):
        from ..inference.probing import probe
        from ..tools.init.drafting import draft
        from ..tools.init.extending import draft_extension
        from ..tools.init.proposing import propose

        if isinstance(item, OptimizerInfo):
            text = draft_extension(item)
        else:
            inferred = probe(getattr(item, "optim_cls", item), options.kwargs or {})
            selection.require_usable(address, inferred.entry)
            text = draft(propose(inferred), address)
    if not options.output:
        print(text, end="")
        return 0
    files.write(options.output, text)
    key = (
        "entries" if isinstance(item, OptimizerInfo) or address.startswith("torch.") else "targets"
    )
    listed = f"{key} = [{json.dumps(options.output.as_posix(), ensure_ascii=False)}]"
    print(
        f"Wrote {options.output}. In pyproject.toml, under [tool.optimcheck]: {listed}",
        file=sys.stderr,
    )
    return 0
