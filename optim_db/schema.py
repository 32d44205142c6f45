"""Holding what users write to the types that our dataclasses declare: entries, baselines, reports.

A value of the wrong type is refused as it comes in, and not where it is first used.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAliasType, Union, cast, get_args, get_origin

from .names import BadInput, require_known

_NOUNS: dict[Any, str] = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    NoneType: "None",
    Callable: "a function",
    tuple: "a tuple",
    **dict.fromkeys((list, Sequence), "a list"),
    **dict.fromkeys((dict, Mapping), "a table of keys and values"),
}


def decoded[Record](cls: type[Record], data: Any, required: Collection[str] = ()) -> Record:
    """Make a dataclass from a dict of JSON or TOML. Keys that it lacks are left out."""
    noun = cls.__name__.strip("_").lower()
    if not isinstance(data, dict):
        raise BadInput(f"a {noun} cannot be {data!r:.60}")
    values = {}
    for name, kind, optional in _fields(cast(Any, cls)):
        if name in data:
            values[name] = checked(data[name], kind, name, decode=True)
        elif name in required or not optional:
            raise BadInput(f"a {noun} has no {name!r}")
    return cls(**values)


def checked(value: Any, kind: Any, name: str, *, decode: bool = False) -> Any:
    """The value, if it is of that type. With `decode`, a dict stands for a dataclass."""
    if kind is Any or kind is type(value):
        return value
    for option in _options(kind):
        origin, arguments = _parts(option)
        if origin is Any:
            return value
        if origin is Annotated and isinstance(value, dict):  # it has at least a dataclass's keys
            decoded(arguments[1], value)
            return value
        if origin is Literal and isinstance(value, str):
            require_known(name, [value], arguments)
            return value
        if decode and isinstance(origin, type) and is_dataclass(origin) and type(value) is dict:
            return decoded(origin, value)
        if origin in (Annotated, Literal) or not isinstance(value, origin):
            continue
        if origin in (list, Sequence):
            if isinstance(value, str):
                continue
            return [checked(item, arguments[0], f"each of {name}", decode=decode) for item in value]
        if origin is dict and arguments[1] is not Any:
            return {
                k: checked(item, arguments[1], name, decode=decode) for k, item in value.items()
            }
        return value
    wanted = dict.fromkeys(_noun(*_parts(option)) for option in _options(kind))
    advice = f"; write [{value!r}]" if "a list" in wanted and isinstance(value, str) else ""
    raise BadInput(f"{name} must be {' or '.join(wanted)}, not {value!r:.60}{advice}")


@cache
def _fields(cls: Any) -> list[tuple[str, Any, bool]]:
    """Each field's name, its type, and whether it has a default."""
    return [(f.name, f.type, not (f.default is f.default_factory is MISSING)) for f in fields(cls)]


@cache
def _options(kind: Any) -> tuple[Any, ...]:
    """Return the members of the union `kind`, with every `type` alias resolved."""
    if isinstance(kind, TypeAliasType):
        return _options(kind.__value__)
    if get_origin(kind) in (Union, UnionType):
        return tuple(option for member in get_args(kind) for option in _options(member))
    return (kind,)


@cache
def _parts(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(kind) or kind, get_args(kind)


def _noun(origin: Any, arguments: tuple[Any, ...]) -> str:
    if origin is Literal:
        return f"one of {', '.join(arguments)}"
    if origin is Annotated:
        return _NOUNS[dict]
    article = "an" if origin.__name__[0] in "AEIOU" else "a"
    return _NOUNS.get(origin) or f"{article} {origin.__name__.strip('_')}"
