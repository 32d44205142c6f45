"""The algorithms that a class says it is, and those that it only resembles."""

import inspect
import re

from optim_db.algorithms import Algorithm, catalogue, plainly

#: Words of a name that say how a class is written or stores its state, and not what it computes.
_PACKAGING = re.compile(r"^(paged|foreach|fused|singledevice)+|(\d+bit|fp8|legacy|optimizer)+$")


def claimed_by(cls: type) -> list[Algorithm]:
    """Those of its name. Citing a paper is no claim: a class that changes a rule cites it too."""
    return _named(cls.__name__)


def relatives_of(cls: type) -> list[Algorithm]:
    """Those in its name, or in that of its nearest base which has any. The longest names win."""
    for base in inspect.getmro(cls):
        words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", base.__name__)
        parts = {"".join(words[i:j]) for j in range(len(words) + 1) for i in range(j)}
        if named := [part for part in parts if _named(part)]:
            longest = max(map(len, named))
            return [a for part in sorted(named) if len(part) == longest for a in _named(part)]
    return []


def _named(name: str) -> list[Algorithm]:
    spellings = {plainly(name), _PACKAGING.sub("", plainly(name))}
    return [a for a in catalogue() if spellings & set(map(plainly, (a.name, *a.names)))]
