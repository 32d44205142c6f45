"""GitHub's Markdown, for text that must stay text.

Backslashes are not enough: GitHub finds mentions, issue numbers, emoji and addresses in the text
that it has already rendered, everywhere but in code. So foreign text is always set as code.
"""

import html
import re

from ..core.wording import counted, printable

MOST_IN_A_LINE = 500
MOST_IN_A_BLOCK = 8000


def span(text: str) -> str:
    line = _line(text)
    ticks = _backticks(line, least=1)
    padding = " " if "`" in line or not line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def block(text: str, language: str = "text") -> str:
    content = _clipped(printable(text).rstrip("\n"), MOST_IN_A_BLOCK)
    fence = _backticks(content, least=3)
    return f"{fence}{language}\n{content}\n{fence}"


def details(label: str, subject: str, *blocks: str) -> str:
    """`label` is ours and `subject` is foreign. Markdown is not read inside the tags."""
    code = f" <code>{html.escape(_line(subject))}</code>" if subject else ""
    return "\n\n".join([f"<details><summary>{label}{code}</summary>", *blocks, "</details>"])


def _line(text: str) -> str:
    return _clipped(" ".join(printable(text).split()), MOST_IN_A_LINE)


def _clipped(text: str, most: int) -> str:
    cut = len(text) - most
    return text if cut <= 0 else f"{text[:most]} [{counted(cut, 'more character')} cut]"


def _backticks(text: str, least: int) -> str:
    """More than the text has in a row, so that it cannot close them."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
