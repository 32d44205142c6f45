"""What an entry says of state that is stored in few bits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .options import Options


@dataclass(frozen=True, kw_only=True)
class Quantised:
    """The state of a large parameter is quantised, and so loses something on every step."""

    #: The fewest elements of a parameter whose state is quantised.
    from_size: int
    #: Options under which none is, if there are any.
    off: Options | None = None
    #: The largest error of a stored element, as a share of the largest element of its tensor.
    #: `None`: the reference starts from the decoded state, and does not judge it.
    resolution: float | None = None
    #: For each key that holds codes, `decode(codes, state)` gives the values that they stand for.
    #: A tensor in float8, or one that has `dequantize`, needs none.
    decode: Mapping[str, Callable[..., Any]] = field(default_factory=dict)


def blockwise(codes: Any, state: Any, *, table: str, scales: str) -> Any:
    """Decode codes that index a table, with one scale for each run of elements."""
    count = codes.numel()
    # A block is the least power of two that so many scales cover it with.
    block = 1 << (-(-count // state[scales].numel()) - 1).bit_length()
    values = state[table][codes.flatten().long()]
    return (values * state[scales].repeat_interleave(block)[:count]).view(codes.shape)
