"""Making something simpler for as long as it still shows what it did."""

from collections.abc import Callable, Iterable


def shrunk[T](
    start: T,
    simpler: Callable[[T], Iterable[T]],
    shows: Callable[[T], object],
    tries: Iterable[object],
) -> T:
    """Go on to the first simpler form that `shows` it, until none does. Each takes one try."""
    best, candidates = start, iter(simpler(start))
    for _ in tries:
        if (candidate := next(candidates, None)) is None:
            break
        if shows(candidate):
            best, candidates = candidate, iter(simpler(candidate))
    return best
