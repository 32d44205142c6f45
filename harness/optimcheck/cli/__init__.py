"""The command line. Each command is a module here, with `add_arguments` and `main`.

None imports torch until it has to, so that `--help` and mistakes are answered at once.
"""

import argparse
import sys
import traceback
from collections.abc import Sequence

from optim_db import BadInput

from ..core.errors import INTERNAL_ERROR, HarnessError
from ..core.wording import printable
from ..results.report import COULD_NOT_RUN
from . import (
    audit,
    compare,
    explain,
    explore,
    hardware,
    identify,
    init,
    list_,
    replay,
    report,
    run,
    setup,
    surroundings,
)

COMMANDS = {
    "run": run,
    "explain": explain,
    "explore": explore,
    "list": list_,
    "replay": replay,
    "compare": compare,
    "report": report,
    "setup": setup,
    "init": init,
    "identify": identify,
    "audit": audit,
    "hardware": hardware,
}
EPILOG = """\
`optimcheck [TARGET...]` is short for `optimcheck run [TARGET...]`.
Exit status: 0 passed, 1 a check failed, 2 could not run."""


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="optimcheck",
        description="Does this optimizer still compute what it claims, on every code path?",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = top.add_subparsers(dest="command", metavar="COMMAND")
    for name, module in COMMANDS.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        module.add_arguments(
            commands.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False)
        )
    return top


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if not arguments or arguments[0] not in (*COMMANDS, "-h", "--help"):
        arguments.insert(0, "run")
    with surroundings.lenient_streams(), surroundings.signals_interrupt():
        return _status_of(parser().parse_args(arguments))


def _status_of(options: argparse.Namespace) -> int:
    try:
        status: int = COMMANDS[options.command].main(options)
        surroundings.require_output_written()
        return status
    except (BadInput, HarnessError, OSError) as error:
        print(f"optimcheck: {printable(str(error))}", file=sys.stderr)
    except KeyboardInterrupt:
        print("optimcheck: interrupted", file=sys.stderr)
    except Exception:  # Python's own status would be 1, which means that a check failed
        print(f"{INTERNAL_ERROR}:\n{traceback.format_exc()}", end="", file=sys.stderr)
    return COULD_NOT_RUN
