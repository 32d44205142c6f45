"""An entry as a Python file, for its owner to review and commit."""

import ast
import functools
import json
import math
import textwrap
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import optim_db
from optim_db import COMPLEX, COUPLED, DECOUPLED, FLOATING, FOREACH, FORLOOP, HALF, OptimizerInfo
from optim_db.habits import HABITS

from ...core.wording import printable
from ...inference.probing import Inferred
from ...subjects.scripts import literals

# ruff's and black's default. With a trailing comma, they leave a longer list as it is.
WIDTH = 88
INDENT = "    "
_CONSTANTS = {
    "COUPLED": COUPLED,
    "DECOUPLED": DECOUPLED,
    "FLOATING": list(FLOATING),
    "FLOATING + COMPLEX": list(FLOATING + COMPLEX),
    "HALF": list(HALF),
    "FORLOOP": FORLOOP,
    "FOREACH": FOREACH,
}
_COMMENTS = {
    "kwargs": "Every case gets these.",
    "aliases": "Its keyword for an option that the reference names otherwise.",
    "defaults": "The options that change the arithmetic.",
    "axes": "The values to try: the plainest first, and last the one with the most state.",
    "effective": "Each of these must change the result.",
    "keeps_small_updates": "Options under which it keeps updates too small to round.",
    "shapes": "Most checks run again at these.",
    "quantised": "From which size its state is quantised, how it decodes, and how finely.",
    "coupling": "What one element's update depends on.",
    "random": "The dtypes in which it draws random numbers.",
    "constructor_only": "A group cannot set these.",
    "conventions": "Habits of torch.optim that it need not keep. Delete one to be held to it.",
    "step_count": "The key of its state that counts steps.",
    "state_names": "Its name for the reference's state; None where it keeps no such state.",
    "scratch_state": "Its state that the reference lacks, and that goes unjudged.",
}


def draft(inferred: Inferred, address: str) -> str:
    entry, notes, _ = inferred
    arguments = [f"{flat(address)},", *_arguments(entry)]
    call = "\n".join(["ENTRY = OptimizerInfo(", *(INDENT + line for line in arguments), ")"])
    used = {node.id for node in ast.walk(ast.parse(call)) if isinstance(node, ast.Name)}
    # In the order that import sorters want: constants, classes, and then the rest.
    ours = sorted(
        used & {*optim_db.__all__, "references", "Formula"}, key=lambda n: (not n.isupper(), n)
    )
    imports = [f"from optimcheck import {', '.join(ours)}"]
    if len(imports[0]) > WIDTH:
        imports = ["from optimcheck import (", *(f"{INDENT}{name}," for name in ours), ")"]
    if "torch" in used:
        imports.insert(0, "import torch")
    if "partial" in used:
        imports = ["from functools import partial", "", *imports]
    heading = (
        "Drafted by `optimcheck init`. Review it: a bug may have passed for intended behaviour."
    )
    comment = functools.partial(textwrap.wrap, initial_indent="# ", subsequent_indent="#   ")
    lines = [
        *(line for note in (heading, *notes) for line in comment(printable(note), WIDTH)),
        "",
        *imports,
        "",
        call,
    ]
    return "\n".join(lines) + "\n"


def _arguments(entry: OptimizerInfo) -> Iterator[str]:
    blank = OptimizerInfo(entry.target)
    for name in (field.name for field in fields(entry)[1:]):
        value, usual = getattr(entry, name), getattr(blank, name)
        if value == usual or (isinstance(value, list) and tuple(value) == usual):
            continue
        if name == "step_count" and not entry.reference:
            continue
        if name in _COMMENTS:
            yield f"# {_COMMENTS[name]}"
        if name == "conventions":
            yield "conventions=["
            for habit in value:
                yield f"{INDENT}{flat(habit)},  # {HABITS[habit].departure}"
            yield "],"
        else:
            yield from _lines(f"{name}=", value, 0 if name == "axes" else WIDTH - len(INDENT))


def _lines(label: str, value: Any, room: int) -> Iterator[str]:
    """A value on one line if that fits, or else with a line for each item."""
    line, parts = f"{label}{flat(value)},", _parts(value)
    if len(line) <= room or not parts:
        yield line
        return
    opening, items, closing = parts
    yield label + opening
    inner = (room or WIDTH - len(INDENT)) - len(INDENT)
    yield from (INDENT + line for item in items for line in _lines(*item, inner))
    yield f"{closing},"


def _parts(value: Any) -> tuple[str, list[tuple[str, Any]], str] | None:
    """For what is written in brackets: its opening, each item with its label, and its closing."""
    if _constant(value) or isinstance(value, type):
        return None
    if isinstance(value, dict):
        return "{", [(f"{flat(key)}: ", item) for key, item in value.items()], "}"
    if isinstance(value, list):
        return "[", [("", item) for item in value], "]"
    if isinstance(value, tuple):
        return "(", [("", item) for item in value], ",)" if len(value) == 1 else ")"
    if isinstance(value, functools.partial) and value.keywords:
        fixed = [(f"{name}=", item) for name, item in value.keywords.items()]
        return "partial(", [("", value.func), *fixed], ")"
    if is_dataclass(value):
        given = [f for f in fields(value) if getattr(value, f.name) not in (f.default, {}, [])]
        items = [
            (f"{f.name}=" if f.kw_only or f is not given[0] else "", getattr(value, f.name))
            for f in given
        ]
        return f"{type(value).__name__}(", items, ")"
    return None


def _constant(value: Any) -> str | None:
    return next((name for name, known in _CONSTANTS.items() if value == known), None)


def flat(value: Any) -> str:
    if parts := _parts(value):
        opening, items, closing = parts
        return opening + ", ".join(label + flat(item) for label, item in items) + closing
    if isinstance(value, str):
        return printable(json.dumps(value, ensure_ascii=False))
    if isinstance(value, float):
        return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'
    if callable(value) and not isinstance(value, type):
        name: str = getattr(value, "func", value).__name__
        return name if name in optim_db.__all__ else f"references.{name}"
    return _constant(value) or literals.option(value)
