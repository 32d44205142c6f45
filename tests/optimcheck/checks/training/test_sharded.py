import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import pytest
import torch
import torch.distributed as dist

from optimcheck import OptimizerInfo, check_optimizer
from optimcheck.checks.shared.registry import all_checks
from optimcheck.core.settings import Settings
from optimcheck.engine.execution import add_case, result_for
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import targets_of
from optimcheck.subjects.host import ranks
from optimcheck.subjects.host.torch_state import isolated

pytestmark = pytest.mark.since("2.5")


def local(tensor):
    return tensor.to_local() if hasattr(tensor, "to_local") else tensor


def on_rank(number):
    return dist.is_initialized() and dist.get_rank() == number


class Lamb(torch.optim.Optimizer):
    """LAMB's trust ratio, on a plain gradient."""

    def __init__(self, params, lr=0.1):
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                p.sub_(self.update(p) * group["lr"])

    def update(self, p):
        return p.grad * (self.norm(p) / self.norm(p.grad))

    def norm(self, tensor):
        squares = (tensor * tensor).sum()
        return float(squares.full_tensor() if hasattr(squares, "full_tensor") else squares) ** 0.5


class LocalLamb(Lamb):
    def norm(self, tensor):
        return float(local(tensor).norm()) or 1.0


class OneRankRaises(Lamb):
    def update(self, p):
        if on_rank(1):
            raise KeyError("only here")
        return super().update(p)  # which waits for the other rank


class OneRankDies(Lamb):
    def update(self, p):
        if on_rank(1):
            os.kill(os.getpid(), signal.SIGKILL)
        return super().update(p)


class OneRankHangs(Lamb):
    def update(self, p):
        time.sleep(600 * on_rank(1))
        return super().update(p)


class SharesTheWork(Lamb):
    """Each rank steps some of the parameters, and sends them to the others."""

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for index, p in enumerate(group["params"]):
            owner = index % dist.get_world_size()
            if on_rank(owner):
                p.sub_(self.update(p) * group["lr"])
            self.send(p, owner)

    def send(self, p, owner):
        dist.broadcast(p, owner)


class ForgetsToSend(SharesTheWork):
    def send(self, p, owner):
        if owner:
            super().send(p, owner)


class RoundsAtRandom(Lamb):
    generator = None

    @torch.no_grad()
    def step(self):
        for p in self.param_groups[0]["params"]:
            exact = local(p - p.grad * self.param_groups[0]["lr"]).float()
            if p.dtype == torch.bfloat16:
                exact *= 1 + torch.rand(exact.shape, generator=self.generator) / 64
            local(p).copy_(exact)


class RoundsAlikeOnEveryRank(RoundsAtRandom):
    generator = property(lambda _: torch.Generator().manual_seed(0))


def entry_of(cls, **fields):
    return OptimizerInfo(cls, defaults={"lr": 0.1}, coupling="tensor", **fields)


def sharded(cls, *labels, **fields):
    """The result of these cases, or of all."""
    settings = Settings(checks="sharded", devices="cpu")
    (cell,) = plan(targets_of([entry_of(cls, **fields)]), settings, of=1).cells
    result, others = result_for(cell), set(multiprocessing.active_children())
    with cell.caches.active(), isolated():
        cases = all_checks()["sharded"].cases(cell)
        chosen = (case for case in cases if case.label in labels or not labels)
        for case in itertools.islice(chosen, len(labels) or None):
            add_case(result, cell, case)
    cell.caches.clear()
    assert set(multiprocessing.active_children()) <= others
    assert not dist.is_initialized()
    return result


def wrong_in(result):
    return {finding.label for finding in result.findings}


def test_a_norm_of_the_whole_tensor_passes():
    result = sharded(Lamb, dtensors=True)
    assert {case.outcome for case in result.cases} == {"right"}
    assert {"mixed", "vectors", "beside-plain"} <= {case.label for case in result.cases}


def test_a_norm_of_the_local_shard_fails_though_nothing_was_promised():
    result = sharded(LocalLamb, "mixed", "vectors")
    assert wrong_in(result) == {"mixed", "vectors"}
    assert {finding.kind for finding in result.findings} == {"wrong"}


def test_a_crash_gives_that_ranks_own_error():
    (finding,) = sharded(OneRankRaises, "mixed", dtensors=True).findings
    assert "KeyError: 'only here'" in finding.message
    assert "on rank 1" in finding.message


def test_a_crash_is_unsupported_where_nothing_was_promised():
    (case,) = sharded(OneRankRaises, "mixed").skipped_cases
    assert case.reason.startswith("unsupported: KeyError: 'only here'")


def test_a_rank_that_dies_is_named():
    (finding,) = sharded(OneRankDies, "mixed", dtensors=True).findings
    assert "Killed" in finding.message
    assert "on rank 1" in finding.message


def test_a_rank_that_hangs_costs_one_case(monkeypatch):
    monkeypatch.setattr(ranks, "PATIENCE", 0.005)
    (finding,) = sharded(OneRankHangs, "mixed").findings
    assert finding.code == "hung"


@pytest.mark.parametrize(("cls", "outcome"), [(SharesTheWork, "right"), (ForgetsToSend, "wrong")])
def test_a_class_that_needs_a_group_gives_the_same_on_one_rank_and_on_several(cls, outcome):
    result = sharded(cls, "ranks-2", "ranks-3", process_group=True)
    assert [case.outcome for case in result.cases] == [outcome, outcome]


@pytest.mark.parametrize(
    ("cls", "outcome"), [(RoundsAlikeOnEveryRank, "right"), (RoundsAtRandom, "wrong")]
)
def test_replicas_must_round_alike(cls, outcome):
    result = sharded(cls, "own-seeds-0", keeps_small_updates=[{}], random=["bfloat16"])
    assert [case.outcome for case in result.cases] == [outcome]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_ranks_that_cannot_be_forked_do_not_run_the_callers_script_again(tmp_path, method):
    (tmp_path / "mine.py").write_text("import torch\nclass Mine(torch.optim.SGD): pass\n")
    (tmp_path / "script.py").write_text(
        "import mine, optimcheck, optimcheck.subjects.host.ranks as ranks\n"
        f"ranks.start_method = lambda _: {method!r}\n"
        "class Here(mine.Mine): pass\n"
        "for cls in (mine.Mine, Here):\n"
        "    (result,) = optimcheck.check_optimizer(\n"
        "        cls, checks=['sharded'], impls=['forloop'], devices=['cpu']\n"
        "    )\n"
        "    print(result.verdict, result.reason)\n"
    )
    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    imported, in_the_script = output.splitlines()
    assert imported == "passed None"
    assert in_the_script.startswith("skipped ranks cannot be forked here")


@pytest.mark.slow
def test_what_two_ranks_saved_resumes_on_three_and_on_one():
    cell = {"checks": ["sharded"], "impls": ["forloop"], "devices": ["cpu"], "profile": "full"}
    (result,) = check_optimizer(torch.optim.AdamW, **cell)
    right = {case.label for case in result.cases if case.outcome == "right"}
    assert {"grid", "restarted-on-3", "restarted-on-1"} <= right


def test_without_a_distributed_build_it_is_skipped(monkeypatch):
    monkeypatch.setattr(dist, "is_gloo_available", lambda: False)
    (result,) = check_optimizer(entry_of(Lamb), checks=["sharded"], devices=["cpu"])
    assert "no distributed build" in result.reason
