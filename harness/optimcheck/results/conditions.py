"""Learning what failing cases share and passing ones lack."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

#: A case, by feature: its implementation, dtype, device, options and tags.
type Features = Mapping[str, Any]
#: For some features, the values that they must have.
type Conditions = dict[str, list[Any]]

CELL_FEATURES = ("impl", "dtype", "device")

# Faults that show on some data only can be fitted by many narrow conditions, which mean nothing.
MOST_PARTS = 3
MOST_CONDITIONS = 3
FEWEST_CASES = 3


def holds(conditions: Conditions, features: Features) -> bool:
    return all(features.get(name) in values for name, values in conditions.items())


class Separation(NamedTuple):
    #: All the failing cases meet them.
    conditions: Conditions
    #: No passing case does.
    clean: bool
    #: For a condition on an option, all those that would have served as well, if there are others.
    doubtful: dict[str, Conditions]


def separating(
    failing: Sequence[Features],
    passing: Sequence[Features],
    options: Collection[str],
    needed: Collection[str] = (),
) -> Separation:
    """It starts from all that the failing cases share but options, and adds what helps most.

    Of options that help alike, it takes those that a shrunk case was seen to have `needed`.
    """
    names = dict.fromkeys(name for features in failing for name in features)
    shared = {name: _distinct([features.get(name) for features in failing]) for name in names}
    chosen = {
        name: values
        for name, values in shared.items()
        if name not in (*CELL_FEATURES, *options) and None not in values
    }
    passing = [features for features in passing if holds(chosen, features)]
    doubtful = {}
    while passing:
        left = {
            name: [features for features in passing if features.get(name) in values]
            for name, values in shared.items()
        }
        best = min(left, key=lambda name: len(left[name]))
        if len(left[best]) == len(passing):
            break
        alike = [name for name in left if name in options and left[name] == left[best]]
        if best in alike and (proven := [name for name in alike if name in needed]):
            alike, best = proven, proven[0]
        rivals = {name: shared[name] for name in alike}
        if best in rivals and len(rivals) > 1:
            doubtful[best] = rivals
        chosen[best], passing = shared[best], left[best]
    return Separation(
        {name: chosen[name] for name in names if name in chosen}, not passing, doubtful
    )


def parts(
    failing: Sequence[Features], passing: Sequence[Features], options: Collection[str]
) -> list[list[int]]:
    """The indices of the failing cases, in as many parts as they seem to have causes."""
    rest = list(range(len(failing)))
    found: list[list[int]] = []

    def explained(indices: list[int]) -> bool:
        conditions, clean, _ = separating([failing[i] for i in indices], passing, options)
        tags = conditions.keys() - {*CELL_FEATURES, *options}
        by_chance = not tags and len(_distinct([failing[i] for i in indices])) < FEWEST_CASES
        return clean and len(conditions) <= MOST_CONDITIONS + len(tags) and not by_chance

    while len(found) < MOST_PARTS:
        if explained(rest):
            return [*found, rest]
        candidates = [
            [i for i in rest if failing[i].get(name) == value]
            for name in failing[rest[0]]
            for value in _distinct([failing[i].get(name) for i in rest])
        ]
        part = next(filter(explained, sorted(candidates, key=len, reverse=True)), None)
        if not part:
            break
        found.append(part)
        rest = sorted(set(rest) - set(part))
    return [list(range(len(failing)))]


def _distinct(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
