"""Calling functions in processes of their own, which may die or hang without harm."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any

from optim_db import codes

#: Without it a process is spawned, so the function must be one that pickle can send.
AVAILABLE = "fork" in multiprocessing.get_all_start_methods()
#: Seconds for which a new process waits to hear that it is watched.
START_UP = 30
#: Seconds for which the others of a team are waited for, once one has failed.
STRAGGLING = 1


@dataclass(frozen=True)
class Death:
    """How a process ended that gave no result."""

    code: str
    symptom: str
    #: The innermost frame, if it is known.
    place: str = ""

    @classmethod
    def hung(cls, timeout: float) -> "Death":
        return cls(codes.HUNG, f"hung: no result within {timeout:g} seconds")

    @classmethod
    def by(cls, cause: str | None) -> "Death":
        """`cause` is a signal's description, or `None` if there was none."""
        died = f"the process died: {cause}" if cause else "the process exited, or was killed"
        return cls(codes.DIED, died)


def forked[T](function: Callable[[], T], timeout: float) -> T | Death:
    """Call a function in a fork. The caller must not have used a GPU, which no fork can share."""
    (result,) = forked_each([(function, timeout)])
    return result


def forked_each[T](
    calls: Iterable[tuple[Callable[[], T], float]], at_once: int = 1
) -> Iterator[T | Death]:
    """Call each function in a fork, with its timeout, and give the results in order."""
    pending = iter(calls)
    forks: deque[_Fork[T]] = deque()
    try:
        while True:
            running = [fork for fork in forks if not fork.done]
            if len(running) < at_once and (call := next(pending, None)):
                forks.append(_Fork(*call))
            elif not forks:
                return
            elif forks[0].done:
                yield forks.popleft().result()
            else:
                _wait_for(running)
    finally:
        for fork in forks:
            fork.end()


class Team[T]:
    """Processes whose calls wait for each other. They stay for further calls, until `end`."""

    def __init__(self, functions: Iterable[Callable[[], T]], timeout: float, method: str) -> None:
        self.forks: list[_Fork[T]] = []
        try:
            self.forks.extend(_Fork(each, timeout, method, stays=True) for each in functions)
        except BaseException:
            self.end()
            raise

    def call(self, pickled: bytes, timeout: float) -> None:
        for fork in self.forks:
            fork.begin(pickled, timeout)

    def results(self, failure: Callable[[T], object]) -> dict[int, T | Death]:
        """Every result by its position, or else the first that has failed.

        Unless all fail in the same way, some may be waiting for that one, so the team ends.
        """
        failed: dict[int, T | Death] = {}
        while running := [fork for fork in self.forks if not fork.done]:
            _wait_for(running)
            results = {i: fork.result() for i, fork in enumerate(self.forks) if fork.done}
            if not failed:
                failed = {i: r for i, r in results.items() if isinstance(r, Death) or failure(r)}
                for fork in self.forks if failed else ():
                    fork.deadline = min(fork.deadline, time.monotonic() + STRAGGLING)
        if not failed:
            return results
        signs = [
            result if isinstance(result, Death) else failure(result) for result in results.values()
        ]
        if isinstance(signs[0], Death) or any(sign != signs[0] for sign in signs):
            self.end()
        # The others' errors follow from a death, which is therefore looked for first.
        died = {i: r for i, r in results.items() if isinstance(r, Death) and r.code == codes.DIED}
        return dict([next(iter((died or failed).items()))])

    def end(self) -> None:
        while self.forks:
            self.forks.pop().end()


def _wait_for[T](running: "list[_Fork[T]]") -> None:
    patience = min(fork.deadline for fork in running) - time.monotonic()
    wait([fork.receiver for fork in running], max(0, patience))
    for fork in running:
        fork.poll()


class Watchdog:
    """Kills a process, or the group of a negative id, if this process ends before `dismiss`.

    It is a shell that waits for a pipe to close. So it outlives a SIGKILL of this process, and
    needs nothing of the other, which may be stuck in C with the interpreter's lock.
    """

    def __init__(self, pid: int) -> None:
        self.shell: subprocess.Popen[bytes] | None = None
        if sys.platform != "win32":
            self.shell = subprocess.Popen(
                f"read line; kill -s KILL -- {pid}",
                shell=True,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def dismiss(self) -> None:
        if shell := self.shell:
            self.shell = None
            shell.kill()
            shell.communicate()


class _Fork[T]:
    def __init__(
        self,
        function: Callable[[], T],
        timeout: float,
        method: str = "fork" if AVAILABLE else "spawn",
        stays: bool = False,
    ) -> None:
        """One that `stays` lives until `end`, so that others do not lose their peer."""
        context: Any = multiprocessing.get_context(method)
        self.stays = stays
        self.receiver, sender = context.Pipe()
        sys.stdout.flush()
        self.process = context.Process(target=_serve, args=(function, sender), daemon=stays)
        self.process.start()
        sender.close()
        self.watchdog = Watchdog(self.process.pid)
        self.value: T | Death
        self.begin(b"", timeout)

    def begin(self, pickled: bytes, timeout: float) -> None:
        """Have it call this function; or, the first time, the one that it was made with."""
        with contextlib.suppress(OSError):  # it has died, as `poll` will find
            self.receiver.send_bytes(pickled)
        self.timeout, self.deadline = timeout, time.monotonic() + timeout
        self.done = False
        self.error: Exception | None = None

    def poll(self) -> None:
        try:
            if not self.receiver.poll():
                if time.monotonic() >= self.deadline:
                    self.value = Death.hung(self.timeout)
                    self.end()
                return
            self.value, self.error = self.receiver.recv()
        except (EOFError, ConnectionError):  # on Windows, even polling a broken pipe raises
            self.process.join()
            status = self.process.exitcode
            self.value = Death.by(signal.strsignal(-status) if status < 0 else None)
        self.done = True
        if not self.stays:
            self.end()

    def end(self) -> None:
        self.process.kill()
        self.watchdog.dismiss()
        self.process.join()
        self.receiver.close()
        self.done = True

    def result(self) -> T | Death:
        if self.error:
            raise self.error
        return self.value


def silence() -> None:
    """Discard all that this process prints from now on, from Python or from C."""
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _serve(function: Callable[[], Any], sender: Any) -> None:
    # Until it has a watchdog, nothing would end it if its parent were killed.
    if not sender.poll(START_UP):
        return
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # a fork would wait for ever on its parent's threads
    while True:
        pickled = sender.recv_bytes()
        try:
            sender.send(((pickle.loads(pickled) if pickled else function)(), None))
        except Exception as error:
            sender.send((None, error))
