"""Process groups: several ranks, each a process, or one rank in this process."""

import contextlib
import functools
import gc
import importlib
import multiprocessing
import os
import pickle
import shutil
import sys
import tempfile
import time
import weakref
from collections.abc import Callable
from multiprocessing import forkserver
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import torch.distributed as dist

from optim_db.releases import reached

from ...core import forking, heartbeat
from ...core.caches import per_run
from .machine import BUILD, has_accelerator

#: Of the run's timeout, after which ranks have hung. They must end before their cell is ended.
PATIENCE = 0.5
_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
#: What every rank would otherwise import for itself.
_PRELOADED = ["torch._dynamo", "torch.distributed.tensor", "numpy.ma"]
#: The group of one that is ours to end, while there is one.
_ours: list[Any] = []


def obstacle(device: str, count: int = 2) -> str | None:
    """Why so many ranks cannot run on a type of device."""
    if not (dist.is_available() and dist.is_gloo_available()) or sys.platform == "win32":
        return "this torch has no distributed build with gloo on loopback"
    if not reached(BUILD, "2.5"):
        return "DTensors are public from torch 2.5 on"
    if device == "cpu":
        return None
    if device != "cuda" or not dist.is_nccl_available():
        return f"ranks run on cpu, and on cuda with NCCL, but not on {device}"
    return None if torch.cuda.device_count() >= count else f"NCCL needs {count} GPUs for this"


def join_alone() -> None:
    if not dist.is_initialized():
        # Left to itself, torch gives a machine that has an accelerator no backend for the CPU.
        gpu = torch.cuda.is_available() and dist.is_nccl_available()
        backend = "cpu:gloo,cuda:nccl" if gpu else "gloo"
        dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)


def be_the_only_rank() -> None:
    """Begin a group of one, on loopback, unless this process is in a group already."""
    if not dist.is_initialized():
        with mock.patch.dict(os.environ, _LOOPBACK):
            join_alone()
        _ours[:] = [dist.group.WORLD]


def leave_our_group() -> None:
    """End the group that `be_the_only_rank` began. One of the caller's own is left alone."""
    if _ours and _ours.pop() is dist.group.WORLD:
        dist.destroy_process_group()


def start_method(device: str) -> str:
    """A fork inherits the optimizer as it is here, but can share no GPU and no process group.

    Once autograd has started a thread for any device, torch also forbids it in a fork.
    """
    leave_our_group()
    if not forking.AVAILABLE:
        return "spawn"
    shares = device != "cpu" or has_accelerator() or dist.is_initialized()
    return "forkserver" if shares else "fork"


def unsendable(work: Any, module: str, device: str) -> str | None:
    """Why ranks that are not forked could not be given this work, on a class of this module."""
    if start_method(device) == "fork":
        return None
    if (pickled := _pickled(work)) and b"__main__" not in pickled and _is_found_again(module):
        return None
    return "ranks cannot be forked here, and its class or entry cannot be imported by name"


def _is_found_again(module: str) -> bool:
    """Whether a new interpreter would import the same file, as it may not one loaded by path."""
    name = module.partition(".")[0]
    specs = (finder.find_spec(name, None) for finder in sys.meta_path)
    spec = next(filter(None, specs), None)
    return spec is not None and spec.origin == getattr(sys.modules[name], "__file__", None)


@functools.cache
def _start_fork_server() -> None:
    """It puts its working folder first on its path, so it starts in an empty one, with our path."""
    multiprocessing.set_forkserver_preload(_PRELOADED)
    path = {"PYTHONPATH": os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)}
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, path):
        with contextlib.chdir(empty):
            forkserver.ensure_running()
        # It imports as it starts, and must have done so while its folder exists.
        team = forking.Team([bool], heartbeat.timeout(), "forkserver")
        team.results(bool)
        team.end()


class Ranks:
    """Calls functions on ranks, which all work in one empty folder.

    The processes stay for the next call, since DTensor works out each operator anew in a new one.
    """

    def __init__(self, device: str) -> None:
        self._device, self._folder = device, tempfile.mkdtemp(prefix="optimcheck-ranks-")
        #: The team that is running, if one is.
        self._teams: list[forking.Team[Any]] = []
        self.close = weakref.finalize(self, _clear_away, os.getpid(), self._teams, self._folder)

    def call[T](
        self, count: int, function: Callable[[], T], failure: Callable[[T], object]
    ) -> dict[int, T | forking.Death]:
        heartbeat.beat()
        timeout = PATIENCE * heartbeat.timeout()
        try:
            stayed = self._teams and len(self._teams[0].forks) == count
            if stayed and (pickled := _pickled(function)):
                self._teams[0].call(pickled, timeout)
            else:
                _end(self._teams)
                self._teams.append(self._started(count, function, timeout))
            return self._teams[0].results(failure)
        except BaseException:
            _end(self._teams)
            raise

    def _started[T](self, count: int, function: Callable[[], T], timeout: float) -> forking.Team[T]:
        device, folder, method = self._device, self._folder, start_method(self._device)
        for module in _PRELOADED:
            importlib.import_module(module)
        store = f"{tempfile.mkdtemp(dir=folder)}/store"
        calls = [
            functools.partial(_as_rank, rank, count, device, folder, store, function)
            for rank in range(count)
        ]
        # A new interpreter would run the caller's script again, which may have no guard.
        main = sys.modules["__main__"]
        with mock.patch.multiple(main, create=True, __spec__=None, __file__=None):
            if method == "forkserver":
                _start_fork_server()
            return forking.Team(calls, timeout, method)


@per_run(2)
def kept(device: str, mesh: tuple[int, ...]) -> Ranks:
    return Ranks(device)


def _pickled(work: Any) -> bytes:
    """Nothing, if pickle cannot send it."""
    with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
        return pickle.dumps(work)
    return b""


def _end(teams: list[forking.Team[Any]]) -> None:
    while teams:
        teams.pop().end()


def _clear_away(owner: int, teams: list[forking.Team[Any]], folder: str) -> None:
    if owner == os.getpid():  # a fork must leave its parent's alone
        _end(teams)
        shutil.rmtree(folder, ignore_errors=True)


def _as_rank[T](
    rank: int, count: int, device: str, folder: str, store: str, function: Callable[[], T]
) -> T:
    os.environ.update(_LOOPBACK)
    os.chdir(folder)
    tempfile.tempdir = folder
    forking.silence()
    gc.freeze()  # a collection would copy every page that a fork shares with its parent
    gc.set_threshold(100_000)
    if device == "cuda":
        torch.cuda.set_device(rank)
    backend = "nccl" if device == "cuda" else "gloo"
    dist.init_process_group(
        backend, store=dist.FileStore(store, count), rank=rank, world_size=count
    )
    return function()


def on_ranks(backend: str, *stages: tuple[int, Callable[[], Any]]) -> list[Any]:
    """For scripts: call each function on so many forked ranks, and give the last one's results."""

    def main(rank: int, count: int, function: Callable[[], Any]) -> None:
        os.chdir(folder)
        torch.set_num_threads(1)
        if backend == "nccl":
            torch.cuda.set_device(rank)
        dist.init_process_group(backend, f"file://{folder}/{count}", rank=rank, world_size=count)
        try:
            queue.put(function())
        except Exception as error:
            queue.put(error)
        time.sleep(60)

    fork = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        for count, function in stages:
            queue, results = fork.Queue(), []
            ranks = [
                fork.Process(target=main, args=(rank, count, function)) for rank in range(count)
            ]
            with contextlib.ExitStack() as stack:
                for process in ranks:
                    process.start()
                    stack.callback(process.kill)
                for _ in ranks:
                    results.append(queue.get(timeout=30))
                    if isinstance(results[-1], Exception):
                        raise results[-1]
    return results
