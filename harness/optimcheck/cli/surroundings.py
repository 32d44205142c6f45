"""What happens around a command: readers that leave, terminals that close, and signals."""

import contextlib
import errno
import io
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from optim_db import BadInput

#: From a pipe whose reader has left, as under `| head`, and from a terminal that has closed.
NOBODY_READS = (errno.EPIPE, errno.EIO)


class _Lenient:
    """A stream that, once a write has failed, keeps the error and discards what it is given."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.error = error
        # Else Python would fail on what is left in the buffer as it exits, with status 120.
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), self._stream.fileno())


@contextlib.contextmanager
def lenient_streams() -> Iterator[None]:
    """Let a command go on to its end when what it prints cannot be written."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log's encoding may lack a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    out, errors = _Lenient(sys.stdout), _Lenient(sys.stderr)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        try:
            yield
        finally:
            out.flush()
            errors.flush()


def require_output_written() -> None:
    """Raise if standard output was lost though it has a reader, as on a full disk."""
    sys.stdout.flush()
    error = sys.stdout.error if isinstance(sys.stdout, _Lenient) else None
    if error and error.errno not in NOBODY_READS:
        raise BadInput(f"could not write to standard output: {error.strerror}")


@contextlib.contextmanager
def signals_interrupt() -> Iterator[None]:
    """Make SIGTERM and SIGHUP act as Ctrl-C does, so that they too leave a partial report."""
    previous = {signal.SIGTERM: signal.signal(signal.SIGTERM, signal.default_int_handler)}
    # nohup asks for it to be ignored.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        previous[signal.SIGHUP] = signal.signal(signal.SIGHUP, _on_hangup)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _on_hangup(number: int, _: object) -> None:
    # The shell and the kernel may each send one, and the second would cut the reports short.
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
