"""Rewrite the pages of the manual that come from the source: `python docs/generate.py`."""

import argparse
import textwrap
from collections.abc import Iterator
from pathlib import Path

from optim_db.algorithms import page as algorithms
from optim_db.defects import page as defects
from optimcheck.cli import COMMANDS
from optimcheck.reports.explanations import explanations

REFERENCE = Path(__file__).parent / "reference"
#: What follows this in a page is generated, and what precedes it is not.
MARK = "<!-- generated -->"
FINDINGS = """\
# Findings

Each finding, convention and inconclusive case has a code. A red run prints it, and
`optimcheck explain CODE` prints its part of this page. A convention fails only under `--strict`.
An entry accepts one by [listing its habit](entries.md#habits)."""


def findings() -> Iterator[str]:
    yield FINDINGS
    for each in explanations():
        yield f"## {each.title}"
        yield _wrapped(f"Codes: {', '.join(f'`{code}`' for code in each.codes)}")
        yield _wrapped(each.meaning)
        yield f"```python\n{each.example}```"
        yield _wrapped(f"**To mend it.** {each.mend}")
        yield _wrapped(f"**To accept it.** {each.accept}")


def flags() -> Iterator[str]:
    """A flag that means what it does for `run` is only named."""
    of_run: list[str] = []
    for name, command in COMMANDS.items():
        command.add_arguments(parser := argparse.ArgumentParser(add_help=False))
        rows = [_row(action) for action in parser._actions]
        own = [row for row in rows if row not in of_run]
        shared = [row.split(" | ")[0].removeprefix("| ") for row in rows if row in of_run]
        of_run = of_run or rows
        yield f"### `optimcheck {name}`"
        yield (command.__doc__ or "").strip()
        if own:
            yield "\n".join(["| argument | meaning |", "|---|---|", *own])
        if shared:
            yield f"As for `run`: {', '.join(shared)}."


def _row(action: argparse.Action) -> str:
    value = action.metavar or " or ".join(action.choices or ())
    words = f"{', '.join(action.option_strings)} {value}".strip().replace("|", " or ")
    return f"| `{words}` | {action.help} |"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def pages() -> dict[Path, str]:
    written, _, _ = (REFERENCE / "commands.md").read_text(encoding="utf-8").partition(MARK)
    return {
        REFERENCE / "algorithms.md": algorithms.render(),
        REFERENCE / "defects.md": defects.render(),
        REFERENCE / "findings.md": "\n\n".join(findings()) + "\n",
        REFERENCE / "commands.md": "\n\n".join([written + MARK, *flags()]) + "\n",
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
