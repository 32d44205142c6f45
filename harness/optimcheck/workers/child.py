"""Starting pytest so that nothing in the user's folder, or among their plugins, disturbs it."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from typing import NoReturn

from ..core.forking import Watchdog
from .journal import ENVIRONMENT_VARIABLE, Journal

_UNUSED_PLUGINS = (
    "cacheprovider", "doctest", "faulthandler", "junitxml", "logging", "pastebin", "stepwise",
    "subtests", "terminalprogress", "threadexception", "unittest", "unraisableexception",
    "warnings",
)  # fmt: skip
_GIVING_UP = "optimcheck cannot go on: "


class Child:
    """A running pytest. It prints into a pipe, which unlike a file still works on a full disk."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.last_lines: deque[str] = deque(maxlen=100)
        #: Why one of its processes called `give_up`.
        self.trouble: str | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            while line := output.readline(4096).decode(errors="replace"):
                self.last_lines.append(line)
                if line.startswith(_GIVING_UP):
                    self.trouble = line.removeprefix(_GIVING_UP).strip()

    def end(self) -> None:
        """Kill it and its workers, which may have outlived it, and read the rest of its output."""
        if sys.platform == "win32":
            self.process.kill()
        else:
            # macOS denies permission if only zombies are left.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._listener.join(timeout=5)  # a daemon that the optimizer started may hold the pipe


def give_up(reason: str) -> NoReturn:
    """From a process of the child, end the run for a reason that is no fault of an optimizer."""
    os.write(2, f"\n{_GIVING_UP}{reason}\n".encode(errors="replace"))
    os._exit(1)


def python_running(module: str) -> list[str]:
    """A command for a module's `main`, with the folder off the path, where it may shadow torch."""
    boot = f"import sys; sys.path[:] = filter(None, sys.path); import {module}"
    return [sys.executable, "-c", f"{boot}; sys.exit({module}.main())"]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def started(journal: Journal) -> Iterator[Child]:
    request = journal.request
    arguments = [
        *("-c", str(journal.pytest_settings), "--noconftest"),
        # pytest would put our folder first, and so site-packages before PYTHONPATH.
        "--import-mode=append",
        *("--assert=plain", "--capture=no", "--tb=short", "-qq"),
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
        *("-p", f"{__package__}.recorder", "--pyargs", f"{__package__}.suite"),
    ]
    if request.workers:
        # Each worker starts on a run of neighbouring cells, which share traces.
        arguments += ["-p", "xdist.plugin", f"-n{request.workers}", "--dist=worksteal"]
        arguments.append("--max-worker-restart=0")

    environment = {
        # Two threads reach the threaded code paths. More would only wait on these small tensors.
        "OMP_NUM_THREADS": str(max(1, min(2, cores() // max(1, request.workers)))),
        "OMP_WAIT_POLICY": "PASSIVE",
        "OPENBLAS_NUM_THREADS": "1",
        # Else glibc hands back, and faults in again, the pages of each large temporary.
        "MALLOC_TOP_PAD_": str(4 << 20),
        **{name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")},
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        ENVIRONMENT_VARIABLE: str(journal.folder),
        "TMPDIR": str(journal.folder),  # what a killed child leaves there is then removed
    }
    process = subprocess.Popen(
        [*python_running("pytest"), *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    child, watchdog = Child(process), Watchdog(-process.pid)
    try:
        yield child
    finally:
        child.end()
        watchdog.dismiss()
