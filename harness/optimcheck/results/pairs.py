"""How many pairs of inputs the generated cases were to cover, and how many they judged."""

from collections.abc import Iterable
from itertools import combinations

from .records import Result

Pair = tuple[tuple[str, str], ...]


def pairs_of(results: Iterable[Result]) -> dict[str, dict[str, int]]:
    """By optimizer. A pair is judged in a conclusive case in which neither level is undone."""
    planned: dict[str, set[Pair]] = {}
    judged: dict[str, set[Pair]] = {}
    for result in results:
        for levels in filter(None, (c.levels for c in (*result.cases, *result.skipped_cases))):  # type: ignore[attr-defined]
            planned.setdefault(result.optimizer, set()).update(combinations(levels.items(), 2))
        for case in (c for c in result.cases if c.levels and c.outcome != "inconclusive"):
            kept = (item for item in case.levels.items() if item[0] not in case.undone)
            judged.setdefault(result.optimizer, set()).update(combinations(kept, 2))
    return {
        name: {"planned": len(pairs), "judged": len(judged.get(name, ()))}
        for name, pairs in planned.items()
    }
