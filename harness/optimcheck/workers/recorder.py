"""The pytest plugin in the child: it collects the cells, and writes the journal.

xdist's controller loads it too, so it imports torch only where tests are collected.
"""

import contextlib
import faulthandler
import gc
import os
import sys
import traceback
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from optim_db import BadInput

from ..core import heartbeat
from ..core.errors import INTERNAL_ERROR, HarnessError
from ..core.forking import Death
from ..core.heap import freeze_heap
from ..results.rounds import over_seeds
from . import child
from .blame import broke_its_device
from .journal import ENVIRONMENT_VARIABLE, Journal

if TYPE_CHECKING:
    from ..core.cell import Cell
    from ..results.records import Result
    from ..subjects.code.reach import Reach

SHOWN_FRAMES = 4

journal = Journal(os.environ[ENVIRONMENT_VARIABLE])
request = journal.request
results: dict[str, "Result"] = {}
#: That of the optimizer which is being run, by its name.
reaches: dict[str, "Reach"] = {}
#: The devices on which this process has run a cell.
used: set[str] = set()


@contextlib.contextmanager
def _writing() -> Iterator[None]:
    """End the run if the journal cannot be written. An exception would be laid on the cell."""
    try:
        yield
    except OSError as error:
        child.give_up(journal.unwritable(error))


write = _writing()(journal.write)
note_case = _writing()(journal.note_case)
with _writing():
    stack = journal.stack_of(os.getpid()).open("w")


def pytest_configure() -> None:
    faulthandler.enable(stack)
    sys.path.append(str(Path.cwd()))


def pytest_collectstart() -> None:
    # Imports leave little garbage, and looking for it would take a third of their time.
    gc.disable()


def pytest_collection_finish() -> None:
    freeze_heap()
    gc.set_threshold(20_000)  # cells make many objects, and next to no cycles
    gc.enable()


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    from ..engine.execution import marks_of
    from .survey import survey

    try:
        cells, event = survey(request, _before_probing)
        write(plan=event)
    except BadInput as error:
        cells = []
        write(bad_input=str(error))
    finally:
        heartbeat.stop()
    remaining = [cell for cell in cells if cell.id not in request.done]
    metafunc.parametrize("cell", [pytest.param(c, id=c.id, marks=marks_of(c)) for c in remaining])


def _before_probing(address: str) -> Death | None:
    write(probing=address)
    heartbeat.start(request.timeout, stack)
    return request.unsafe.get(address)


def run_watched(cell: "Cell") -> "Result":
    """Run a cell. If it breaks its device, record it and end the process, to spare later cells."""
    from ..engine.execution import result_for, run_cell
    from ..subjects.host import devices

    note_case(None)
    write(cell=cell.id)
    heartbeat.start(request.timeout, stack)
    if cell.device not in used and (fault := devices.fault_of(cell.device)):
        child.give_up(f"device {cell.device!r} does not work: {fault}")
    used.add(cell.device)
    result = result_for(cell)
    try:
        with _reach_recorded(cell):
            seeds = request.seeds
            results = [run_cell(cell.with_seed(seed), note_case) for seed in seeds]
            result = over_seeds(seeds, results) if seeds else run_cell(cell, note_case)
        return result
    finally:  # a broken device may make the harness itself raise
        if fault := devices.fault_of(cell.device):
            blamed = broke_its_device(result, fault, journal.last_case(os.getpid()))
            write(result=blamed.to_json(), last=True)
            os._exit(1)
        if request.workers:  # one that waits for the others has not hung
            heartbeat.stop()


@contextlib.contextmanager
def _reach_recorded(cell: "Cell") -> Iterator[None]:
    from ..subjects.code.reach import Reach

    if cell.entry.kind != "optimizer":
        yield
        return
    name, before = cell.entry.name, None
    if name in reaches:
        before = len(reaches[name].ran)
    else:
        _forget_the_last_optimizer(cell)
        with cell.caches.active():
            reaches[name] = Reach(cell.entry)
    with reaches[name].measured():
        yield
    if len(reaches[name].ran) != before:
        write(reach={name: reaches[name].to_json()})


def _forget_the_last_optimizer(cell: "Cell") -> None:
    from ..subjects.host import ranks

    reaches.clear()
    cell.caches.clear(but=ranks.kept)
    gc.collect()
    freeze_heap()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Function) -> bool | None:
    """Run a cell without pytest's set-up and reports, which only its decorators need."""
    cell: Any = item.callspec.params["cell"]
    if not hasattr(cell, "id") or cell.entry.decorators:
        return None
    try:
        write(result=run_watched(cell).to_json())
    except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
        _write_error(cell, error)
    return True


def _write_error(cell: "Cell", error: BaseException) -> None:
    trace = "".join(traceback.format_exception(error, limit=-SHOWN_FRAMES))
    words = error if isinstance(error, HarnessError) else f"{INTERNAL_ERROR}:\n{trace}"
    write(error=f"{cell.id}: {words}", about=cell.id)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Function, call: Any) -> Generator[None, Any, None]:
    """Record a cell that pytest ran, whose marks may skip it or expect it to fail."""
    from ..engine.execution import result_for

    report = (yield).get_result()
    cell: Any = item.callspec.params["cell"]
    if not hasattr(cell, "id") or (report.passed and report.when != "call"):
        return
    result = results.pop(cell.id, None)
    if result and report.skipped:
        result.waive(f"xfail: {report.wasxfail}")
    elif report.skipped:
        result = result_for(
            cell, "skipped", getattr(report, "wasxfail", None) or str(call.excinfo.value)
        )
    if result:
        write(result=result.to_json())
    else:
        _write_error(cell, call.excinfo.value)
