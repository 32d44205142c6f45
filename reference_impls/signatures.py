"""Read the signature of a function that a user wrote."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

_OPTIONS: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    from annotationlib import Format

    _OPTIONS["annotation_format"] = Format.FORWARDREF


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature of `function`, even if an annotation names something undefined.

    From Python 3.14, an annotation may name what is imported only under `TYPE_CHECKING`, and
    `inspect.signature` then raises `NameError` by default.
    """
    return inspect.signature(function, **_OPTIONS)  # noqa: TID251
