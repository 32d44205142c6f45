"""The check `streams`, on simulated streams, and on real ones if CUDA is present."""

import contextlib
from collections import deque
from dataclasses import replace

import pytest
import torch
from torch.optim import SGD
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from optim_db.devices import DEVICE_TYPES
from optimcheck import check_optimizer
from optimcheck.checks.shared.registry import all_checks
from optimcheck.core.settings import Settings
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import targets_of
from optimcheck.tools.replay.rerunning import reproducer, rerun


class SimulatedStream:
    def __init__(self):
        self.pending = deque()

    def wait_stream(self, other):
        if other.pending:
            last = other.pending[-1]
            self.pending.append(lambda: other.run_through(last))

    def run_through(self, task):
        while task in self.pending:
            self.pending.popleft()()


class SimulatedStreams(TorchDispatchMode):
    """CPU operators run at once, unless their stream is behind a delay: then on `synchronize`."""

    def __init__(self):
        super().__init__()
        self.streams = []
        self.default = self.current = self.create_stream()

    def create_stream(self, *_, **__):
        self.streams.append(SimulatedStream())
        return self.streams[-1]

    def set_stream(self, stream):
        self.current = stream

    @contextlib.contextmanager
    def use_stream(self, stream):
        previous = self.current
        torch.cuda.set_stream(stream or previous)
        yield
        torch.cuda.set_stream(previous)

    def synchronize(self, *_):
        with _disable_current_modes(), torch.no_grad():
            for stream in (stream for stream in self.streams if stream.pending):
                stream.run_through(stream.pending[-1])

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        def run():
            return func(*args, **(kwargs or {}))

        if not self.current.pending or func.is_view or func.namespace != "aten":
            return run()
        if func._schema.is_mutable:
            self.current.pending.append(run)
            return args[0]
        result = run()
        self.current.pending.append(lambda: result.copy_(run()))
        return result


@pytest.fixture(params=["cpu", "cuda"])
def device(request, monkeypatch):
    if request.param == "cuda":
        if not torch.cuda.is_available():
            pytest.skip("needs CUDA")
        yield "cuda"
        return
    simulation = SimulatedStreams()
    replacements = {
        "Stream": simulation.create_stream,
        "stream": simulation.use_stream,
        "set_stream": simulation.set_stream,
        "current_stream": lambda: simulation.current,
        "default_stream": lambda: simulation.default,
        "synchronize": simulation.synchronize,
        "_sleep": lambda _: simulation.current.pending.append(lambda: None),
    }
    for name, replacement in replacements.items():
        monkeypatch.setattr(torch.cuda, name, replacement)
    monkeypatch.setitem(DEVICE_TYPES, "cpu", replace(DEVICE_TYPES["cpu"], streams=True))
    with simulation:
        yield "cpu"


def make_side_stream_sgd(waits_before, waits_after):
    class SideStreamSGD(SGD):
        def step(self, closure=None):
            current, side = torch.cuda.current_stream(), torch.cuda.Stream()
            if waits_before:
                side.wait_stream(current)
            with torch.cuda.stream(side):
                super().step(closure)
            if waits_after:
                current.wait_stream(side)

    return SideStreamSGD


class DefaultStreamSGD(SGD):
    def step(self, closure=None):
        with torch.cuda.stream(torch.cuda.default_stream()):
            super().step(closure)


def run_streams_check(cls, device):
    (result,) = check_optimizer(cls, checks=["streams"], impls=["forloop"], devices=[device])
    return result


@pytest.mark.parametrize("cls", [SGD, make_side_stream_sgd(True, True)])
def test_a_step_that_is_ordered_with_the_current_stream_passes(cls, device):
    assert run_streams_check(cls, device).verdict == "passed"


@pytest.mark.parametrize(
    ("cls", "label"),
    [
        (make_side_stream_sgd(False, True), "late-gradients-0"),
        (make_side_stream_sgd(True, False), "late-update-0"),
        (DefaultStreamSGD, "late-gradients-0"),
    ],
)
def test_a_missing_wait_fails(cls, label, device):
    findings = run_streams_check(cls, device).findings
    assert (label, "stream_order") in {(finding.label, finding.code) for finding in findings}


def test_the_script_of_a_missing_wait_fails_in_plain_torch(device):
    settings = Settings(checks=["streams"], impls=["forloop"], devices=[device])
    (cell,) = plan(targets_of([DefaultStreamSGD]), settings).cells
    case, _ = all_checks()["streams"].cases(cell)
    (finding,) = rerun(cell, case).findings
    script = reproducer(cell, case, finding)
    assert "optimcheck" not in script.replace(__name__, "")
    with pytest.raises(AssertionError, match="does not wait for the gradients"):
        exec(script, {})
