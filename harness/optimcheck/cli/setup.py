"""Say whether a training set-up meets a known defect, a fault or a loss to rounding.

FUNCTION takes no arguments. It returns the optimizer, or (optimizer, scheduler, average), of which
the last two may be None or left out. Status 0 if the set-up is ok, and 1 if it is not.
"""

import argparse
import contextlib
import sys
import traceback

from optim_db import BadInput
from optim_db.loading import load
from optim_db.names import require_known

from ..results.report import COULD_NOT_RUN, FAILED, PASSED
from . import selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("function", metavar="FUNCTION", help="as train.py:build or module:build")


def main(options: argparse.Namespace) -> int:
    source, _, name = options.function.rpartition(":")
    if not source:
        raise BadInput(f"name a function in {options.function}, as in {options.function}:build")
    selection.put_folder_last_on_path()
    from reference_impls.signatures import get_signature

    with contextlib.redirect_stdout(sys.stderr):
        functions = {key: it for key, it in vars(load(source)).items() if callable(it)}
        require_known(f"function in {source}", [name], functions)
        try:
            get_signature(functions[name]).bind()
        except TypeError as error:
            raise BadInput(f"{name}() must take no arguments: {error}") from None
        try:
            built = functions[name]()
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise BadInput(
                f"{name}() raised {type(error).__name__}: {error} ({place.filename}:{place.lineno})"
            ) from error
        objects = built if isinstance(built, tuple | list) else [built]
        if not 1 <= len(objects) <= 3:
            raise BadInput(
                f"{name}() must return the optimizer, or (optimizer, scheduler, average)"
            )
        from ..tools.setup.checking import check_setup

        answer = check_setup(*objects)
    print(answer)
    return PASSED if answer.ok else FAILED if answer.problems else COULD_NOT_RUN
