"""Bringing a baseline up to date. Text that is not about a changed entry stays as it is."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from optim_db import BadInput
from optim_db.devices import type_name

from ...core import files
from ...core.wording import printable
from ..causes import Cause, causes_of, conventional, failing
from ..conditions import CELL_FEATURES
from ..patterns import Pattern
from ..report import Report
from ..symptoms import ARITHMETIC, STORED_WORDS
from .reading import SCHEMA, parse
from .waiver import in_toml

HEAD = f"""\
# Faults that optimcheck knows of and does not fail on. Say why in each reason.
schema = {SCHEMA}
"""


def update(path: Path, reports: Sequence[Report]) -> tuple[int, int]:
    """Update it from runs that differ in seed. Returns how many waivers were added and removed."""
    old = files.read(path) if path.exists() else HEAD
    text = old.replace("\r\n", "\n")
    stale = [all(map(waiver.is_absent, reports)) for waiver in parse(text, path)]
    head, *entries = re.split(r"(?m)^(?=[ \t]*\[\[[ \t]*known[ \t]*\]\])", text)
    if len(entries) != len(stale):
        raise BadInput(f"{path}: to be updated, each entry must start with a line [[known]]")
    text = head + "".join(
        _comments_of(entry) if gone else entry for entry, gone in zip(entries, stale, strict=True)
    )

    results = [result for report in reports for result in report.results]
    causes = causes_of(results, failing)
    causes += causes_of(results, conventional) if reports[0].strict else []
    patterns = [part for cause in causes for pattern in cause.patterns for part in _parts(pattern)]
    tables = [_table(pattern, reports) for pattern in patterns]
    for table in tables:
        # Key by key, since tomlkit would move `when` behind the reason.
        lines = (tomlkit.dumps({key: value}) for key, value in table.items())
        text = f"{text.rstrip()}\n\n[[known]]\n{''.join(lines)}"
    if tables or any(stale) or not path.exists():
        parse(text, path)
        files.write(path, text.replace("\n", "\r\n") if "\r\n" in old else text)
    return len(tables), sum(stale)


def _comments_of(entry: str) -> str:
    """The comment lines of a waiver that is removed. They are the owner's to delete."""
    return "".join(re.findall(r"(?m)^[ \t]*#.*\n?", entry))


def _parts(pattern: Pattern) -> list[Pattern]:
    """The pattern, split so that cells with no implementation do not widen the others' waiver."""
    parts = [[s for s in pattern.sightings if bool(s.result.impl) is has] for has in (True, False)]
    return [replace(pattern, sightings=part) for part in parts if part]


def _table(pattern: Pattern, reports: Sequence[Report]) -> dict[str, Any]:
    """A waiver as narrow as the findings allow, that holds for other seeds too."""
    settings = reports[0].settings
    features = [sighting.features for sighting in pattern.sightings]

    def seen(name: str) -> list[Any]:
        return list({repr(f.get(name)): in_toml(f.get(name)) for f in features}.values())

    table: dict[str, Any] = {"optimizer": pattern.optimizer, "checks": Cause([pattern]).checks}
    if "None" not in seen("impl"):
        table["impls"] = seen("impl")
    if "dtype" in pattern.conditions or settings.get("dtypes"):
        table["dtypes"] = seen("dtype")
    if "device" in pattern.conditions or "cpu" not in seen("device"):
        table["devices"] = sorted(set(map(type_name, seen("device"))))
    # Options that do not part failing from passing cases are shared by chance. So may be one
    # of several that would, and a tag is narrow enough without it.
    chance = {*CELL_FEATURES, *(pattern.doubtful if pattern.tags else ())}
    decisive = {
        name: seen(name)
        for name in pattern.conditions
        if name not in chance and (pattern.clean or name in pattern.tags)
    }
    if decisive:
        table["when"] = tomlkit.inline_table()
        table["when"].update({name: v if v[1:] else v[0] for name, v in decisive.items()})

    shown = {finding.code for _, finding in pattern.sightings}
    signs = [words for code, words in STORED_WORDS.items() if code in shown]
    table["symptoms"] = signs if pattern.family == ARITHMETIC else [pattern.family]
    if fingerprint := pattern.sightings[0].finding.fingerprint:
        table["fingerprint"] = fingerprint["projections"]
    if settings.get("profile") == "full":
        table["profile"] = "full"
    showing = {id(result) for result, _ in pattern.sightings}
    if any(showing.isdisjoint(map(id, report.results)) for report in reports):
        table["intermittent"] = True
    # Last, so that a file cut off within an entry is refused, and does not waive more.
    table["reason"] = printable(f"Found on {datetime.date.today()}: {Cause([pattern]).headline}")
    return table
