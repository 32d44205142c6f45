"""Parts of an entry that exist only in some torch releases."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from packaging.version import InvalidVersion, Version

from .names import BadInput

#: Later than any release.
LATEST = "9999"


@dataclass(frozen=True)
class Since:
    """A list item or dict value that exists from a torch release on: `Since("2.4", False)`."""

    release: str
    value: Any

    def __post_init__(self) -> None:
        version(self.release)


@cache
def version(release: str) -> Version:
    try:
        return Version(release)
    except (InvalidVersion, TypeError):
        raise BadInput(f"{release!r} is not a torch release; write one like '2.4'") from None


@cache
def reached(build: str, release: str) -> bool:
    """Whether `build` has what came with `release`. A nightly has that of the one it leads to."""
    return version(version(build).base_version) >= version(release)


@cache
def precedes(build: str, release: str) -> bool:
    """Whether `build` may lack a change made in `release`, as a nightly that leads to it may."""
    return version(build) < version(release)


def resolved(value: Any, build: str) -> Any:
    """Lists and dicts with each `Since` unwrapped or, if `build` is too old for it, left out."""

    def exists(item: Any) -> bool:
        return not isinstance(item, Since) or reached(build, item.release)

    if isinstance(value, Since):
        return resolved(value.value, build)
    if isinstance(value, Mapping):
        return {key: resolved(item, build) for key, item in value.items() if exists(item)}
    if isinstance(value, list):
        return [resolved(item, build) for item in value if exists(item)]
    return value
