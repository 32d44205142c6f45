"""Making a script fit in a bug report."""

import re

MOST_LINES = 40
#: Such a script also holds what starts its ranks, and what shards its tensors.
MOST_LINES_ON_RANKS = 75
_COMPOUND = re.compile(r"\s*(def|class|for|while|if|elif|else|with|try|except|finally)\b|\s*[@#]")


def fitted(lines: list[str], most: int = MOST_LINES) -> list[str]:
    """Shorten a script that is too long: drop blank lines, then join the shortest pairs.

    One that cannot be made to fit, such as one that holds the meter of `cost`, stays readable.
    """
    whole, lines = lines, list(lines)
    while len(lines) > most and "" in lines:
        lines.remove("")
    while len(lines) > most:
        joints = [(i, joint) for i in range(len(lines) - 2) if (joint := _joint(*lines[i : i + 3]))]
        if not joints:
            return whole
        i, joint = min(joints, key=lambda pair: len(lines[pair[0]] + lines[pair[0] + 1]))
        lines[i : i + 2] = [lines[i] + joint + lines[i + 1].strip()]
    return lines


def _joint(first: str, second: str, third: str) -> str | None:
    if _COMPOUND.match(second):
        return None
    if not _COMPOUND.match(first):
        return "; " if _depth(first) == _depth(second) else None
    return " " if _depth(third) <= _depth(first) < _depth(second) else None


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
