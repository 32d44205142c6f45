"""What each finding means, how to mend it and how to accept it. The words are in the TOML file."""

import textwrap
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from optim_db.defects import DEFECTS, KnownDefect
from optim_db.defects.page import classes_of, releases_of
from optim_db.habits import HABITS, OF_ROUTINES
from optim_db.names import require_known

BY_BASELINE = "Record it in a baseline: `optimcheck --baseline baseline.toml --update-baseline`."


@dataclass(frozen=True, kw_only=True)
class Explanation:
    #: The codes and habits that it explains. The first is its name.
    codes: Sequence[str]
    title: str
    meaning: str
    #: A few lines of Python that show it.
    example: str
    mend: str
    accept: str = BY_BASELINE


@cache
def explanations() -> list[Explanation]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return [Explanation(**fields) for fields in tomllib.loads(text)["finding"]]


def explanation_of(code: str) -> Explanation:
    return next(each for each in explanations() if code in each.codes)


def explained(name: str) -> str:
    """For the terminal. `name` is a finding's code, a habit, a gap, or a known defect's id."""
    defects = {defect.id: defect for defect in DEFECTS}
    codes = [code for each in explanations() for code in each.codes]
    require_known("code or known defect", [name], [*codes, *defects])
    blocks = _of_a_defect(defects[name]) if name in defects else _of_a_finding(name)
    return "\n\n".join(block if "\n" in block else textwrap.fill(block, 100) for block in blocks)


def index() -> str:
    rows = (f"  {each.codes[0]:<26} {each.title}" for each in explanations())
    return "\n".join(["optimcheck explain takes the id of a known defect, or one of these:", *rows])


def _of_a_finding(code: str) -> Iterator[str]:
    own = explanation_of(code)
    yield f"{code}: {own.title}"
    yield own.meaning
    yield _code(own.example)
    yield f"To mend it: {own.mend}"
    if habit := {**HABITS, **OF_ROUTINES}.get(code):
        yield (
            f"To accept it: a class that {habit.departure} has a convention, which fails only "
            "under --strict. "
            + (f'In an entry, list "{code}" under `conventions`. ' if code in HABITS else "")
            + "Under --strict, a baseline waives it."
        )
    else:
        yield f"To accept it: {own.accept}"


def _of_a_defect(defect: KnownDefect) -> Iterator[str]:
    yield f"{defect.id}: {defect.title}"
    yield f"A known defect of torch {releases_of(defect)}, in {classes_of(defect)}. {defect.cause}"
    if defect.condition:
        yield f"It shows if {defect.condition}."
    yield _code(defect.script)
    yield f"Workaround: {defect.workaround}"
    yield "The gate waives it, so it fails nobody's run. `--no-known-defects` makes it a failure."


def _code(text: str) -> str:
    return textwrap.indent(text.strip(), "    ")
