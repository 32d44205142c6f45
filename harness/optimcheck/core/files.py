"""Reading and writing users' files."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from optim_db import BadInput

# Where a shell has sent these to a log, opening them by name would empty it.
_DESCRIPTORS = {Path("/dev/stdout"): 1, Path("/dev/stderr"): 2}


def read(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: not UTF-8 at byte {error.start}; save it as UTF-8") from None


def require_schema(data: Any, newest: int, advice: str) -> None:
    schema = data.get("schema") if isinstance(data, dict) else None
    if type(schema) is not int or schema < 1:
        raise BadInput(f"it has no schema number; {advice}")
    if schema > newest:
        raise BadInput(f"its schema is {schema}, and this optimcheck reads up to {newest}; upgrade")


def require_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path]) -> None:
    """Refuse an output, given by its flag, that is unwritable, an input, or another output."""
    taken = [(path, f"{path}, which is an input") for path in inputs]
    for flag, path in outputs.items():
        if path is None or is_stream(path):
            continue
        require_writable(path)
        for other, description in taken:
            if _same_file(path, other):
                raise BadInput(f"{flag} {path} would overwrite {description}; name another file")
        taken.append((path, f"the output of {flag}"))


def _same_file(first: Path, second: Path) -> bool:
    first, second = Path(os.path.realpath(first)), Path(os.path.realpath(second))
    try:
        return first.samefile(second)
    except OSError:  # one is yet to be written
        return first == second


def require_writable(path: Path) -> None:
    """Fail before a run, not after it."""
    if path.is_dir():
        raise BadInput(f"{path}: is a folder; name a file")
    if is_stream(path):
        return
    nearest = next(folder for folder in path.resolve().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise BadInput(f"{path}: cannot write in {nearest}")


def write(path: Path, content: str) -> None:
    """Write a file atomically, so that a run that is killed never leaves half of one."""
    try:
        if is_stream(path):
            _write_stream(path, content.encode("utf-8"))
        else:
            _replace(path.resolve(), content.encode("utf-8"))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error


def _write_stream(path: Path, content: bytes) -> None:
    descriptor = os.dup(_DESCRIPTORS[path]) if path in _DESCRIPTORS else os.open(path, os.O_WRONLY)
    # A reader such as `head` may leave once it has seen enough.
    with contextlib.suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as stream:
        stream.write(content)


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, such as /dev/stdout, which cannot be replaced."""
    return path in _DESCRIPTORS or path.is_fifo() or path.is_char_device()
