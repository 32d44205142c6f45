"""Running the reproducers of known defects on a device."""

import ast
import functools
from collections.abc import Iterator

from optim_db.defects import DEFECTS
from optim_db.devices import type_name

from ...core import forking
from ...core.wording import shortened

TIMEOUT = 120
_FACTORIES = {f"torch.{name}" for name in ("ones", "zeros", "full", "tensor", "linspace")}


def on_device(script: str, device: str) -> str:
    """The script, with this device for each tensor that it makes, and each that it names."""
    tree = ast.parse(script)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and node.value in ("cpu", "cuda", "meta"):
            node.value = type_name(device)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in _FACTORIES:
            others = [keyword for keyword in node.keywords if keyword.arg != "device"]
            node.keywords = [*others, ast.keyword("device", ast.Name(repr(device)))]
    return ast.unparse(tree)


def outcomes(device: str, at_once: int) -> Iterator[tuple[str, str]]:
    """For each defect of one process, "passes" or how its reproducer fails, in a fork."""
    defects = [defect for defect in DEFECTS if not defect.ranks]
    scripts = (on_device(defect.script, device) for defect in defects)
    calls = ((functools.partial(_outcome, script), TIMEOUT) for script in scripts)
    for defect, outcome in zip(defects, forking.forked_each(calls, at_once), strict=True):
        yield defect.id, outcome.symptom if isinstance(outcome, forking.Death) else outcome


def _outcome(script: str) -> str:
    forking.silence()
    try:
        exec(script, {})
    except Exception as error:
        return shortened(f"{type(error).__name__}: {error}".partition("\n")[0], 200)
    return "passes"
