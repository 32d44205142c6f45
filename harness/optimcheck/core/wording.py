"""Values and lists in words."""

import re
from collections.abc import Sequence
from typing import Any


def printable(text: str) -> str:
    """Text from the code under test, with control characters spelt out."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]",
        lambda match: match[0].encode("unicode_escape").decode(),
        text,
    )


def literal(value: Any) -> str:
    """A value from JSON as Python would write it."""
    if isinstance(value, list):
        return f"({', '.join(map(literal, value))})"
    return value if isinstance(value, str) and "torch.tensor(" in value else repr(value)


def some(names: Sequence[str], most: int = 4, joint: str = ", ") -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return joint.join(names[:most]) + more


def shortened(text: str, most: int) -> str:
    """It is cut between two words, unless the last is very long."""
    if len(text) <= most:
        return text
    words = text[: most - 2].rpartition(" ")[0]
    return f"{words if len(words) > most // 2 else text[: most - 3]}..."


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with enough digits to tell them apart."""
    digits = next((n for n in range(2, 17) if f"{first:.{n}g}" != f"{second:.{n}g}"), 2) + 1
    return f"{first:.{digits}g}", f"{second:.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def first_sentence(text: str, most: int) -> str:
    """Of an error, which may go on with advice and with lists."""
    return shortened(re.split(r"(?<=[\w)'`])\.\s+(?=[A-Z])|\n", text)[0], most)
