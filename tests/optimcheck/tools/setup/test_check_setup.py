import copy
import random
import tracemalloc

import numpy as np
import pytest
import torch
from torch.optim import SGD, AdamW
from torch.optim.lr_scheduler import LambdaLR, StepLR
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from optim_db import BadInput
from optimcheck import check_setup
from optimcheck.subjects.host import ranks

pytestmark = pytest.mark.since("2.6")


def model(dtype=torch.float32):
    return torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.LayerNorm(256)).to(dtype)


def whats(problems):
    return " | ".join(problem.what for problem in problems)


def test_a_sound_setup_is_ok_and_its_risks_are_listed():
    optimizer = SGD(model().parameters(), lr=0.1, momentum=0.9, fused=True)
    answer = check_setup(optimizer, StepLR(optimizer, 3))
    assert answer.ok
    assert str(answer).startswith("ok: SGD, fused, float32 on cpu")
    assert "If you use a GradScaler: Fused SGD uses an uninitialised buffer" in str(answer)
    assert "If you resume with `last_epoch`" in str(answer)


def test_what_bfloat16_loses():
    net = model(torch.bfloat16)
    average = AveragedModel(net, multi_avg_fn=get_ema_multi_avg_fn(0.999))
    answer = check_setup(AdamW(net.named_parameters(), lr=3e-4, fused=True), average=average)
    updates, moments, stalled = answer.problems
    assert not answer
    assert updates.parameters == ("1.weight",)
    assert "never moves a weight of 0.125 or more" in updates.how_much
    assert "exp_avg_sq never decays" in moments.what
    assert (stalled.defect, len(stalled.parameters)) == ("ema-half-precision", 4)


def test_decay_that_does_nothing():
    def lost(decay):
        optimizer = AdamW(model(torch.bfloat16).parameters(), lr=0.1, weight_decay=decay)
        return "Weight decay" in whats(check_setup(optimizer).problems)

    assert (lost(0.01), lost(0.1), lost(0)) == (True, False, False)


def test_weights_that_are_still_small_enough_to_move():
    layer = model(torch.bfloat16)[0]
    answer = check_setup(SGD(layer.parameters(), lr=1e-3))
    assert answer.ok
    assert "If a weight reaches 0.5: Updates are too small" in str(answer)


def test_a_warm_up_is_judged_at_the_rate_that_it_reaches():
    optimizer = SGD(model(torch.bfloat16).parameters(), lr=0.1)
    assert check_setup(optimizer, LambdaLR(optimizer, lambda step: step / 100)).ok


def test_an_optimizer_that_compensates_loses_nothing():
    class Kahan(torch.optim.Optimizer):
        def __init__(self, params, lr=0.1):
            super().__init__(params, {"lr": lr})

        @torch.no_grad()
        def step(self, closure=None):
            for group in self.param_groups:
                for p in (p for p in group["params"] if p.grad is not None):
                    owed = self.state[p].setdefault("owed", torch.zeros_like(p))
                    before = p.clone()
                    p.add_(owed.sub_(p.grad, alpha=group["lr"]))
                    owed.add_(before - p)

    assert check_setup(Kahan(model(torch.bfloat16).parameters(), lr=1e-5)).problems == []
    assert not check_setup(SGD(model(torch.bfloat16).parameters(), lr=1e-5)).ok


def test_a_warm_up_of_the_optimizers_own_is_not_taken_for_a_stall():
    class WarmsUp(torch.optim.Optimizer):
        def __init__(self, params, lr=0.1):
            super().__init__(params, {"lr": lr})

        def step(self, closure=None):
            for group in self.param_groups:
                for p in (p for p in group["params"] if p.grad is not None):
                    t = self.state[p]["step"] = self.state[p].get("step", 0) + 1
                    p.detach().sub_(p.grad, alpha=group["lr"] * min(1, t / 10_000))

    answer = check_setup(WarmsUp(model(torch.bfloat16).parameters()))
    assert (answer.ok, "once the optimizer has warmed up" in str(answer)) == (True, True)


ENTRY = """
import torch
from optimcheck import OptimizerInfo

class Odd(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1):
        super().__init__(params, {"lr": lr})

    def step(self):
        for p in (p for p in self.param_groups[0]["params"] if p.grad is not None):
            p.detach().sub_(p.grad**3, alpha=self.param_groups[0]["lr"])

def rule(param, grad, state, *, t, lr):
    return param - lr * grad * grad, {}

ENTRY = OptimizerInfo(Odd, reference=rule, defaults={"lr": 0.1}, step_count=None)

def build():
    return Odd([torch.ones(3, requires_grad=True)], lr=0.2)
"""


def test_the_projects_own_entry_is_used(cli, tmp_path):
    (tmp_path / "odd.py").write_text(ENTRY)
    (tmp_path / "pyproject.toml").write_text('[tool.optimcheck]\nentries = ["odd.py"]\n')
    status, output = cli("setup", "odd.py:build")
    assert (status, "differs from the reference" in output) == (1, True)


def test_a_fault_that_no_record_knows_shows_only_at_its_options():
    class Faulty(SGD):
        def step(self, closure=None):
            for group in self.param_groups:
                group["dampening"] = 0
            return super().step(closure)

    def problems(**options):
        return check_setup(Faulty(model().parameters(), lr=0.1, momentum=0.9, **options)).problems

    assert problems() == []
    assert "differs from" in whats(problems(dampening=0.05))


def test_a_crash_that_needs_two_dtypes_in_a_group():
    class Faulty(SGD):
        def step(self, closure=None):
            first, *others = self.param_groups[0]["params"]
            for other in others:
                first.detach().flatten()[:1].lerp(other.detach().flatten()[:1], 0.5)
            return super().step(closure)

    params = [*model().parameters(), *model(torch.float64).parameters()]
    assert whats(check_setup(Faulty(params, lr=0.1)).problems) == "The step raises"


def test_state_with_other_strides_than_its_parameter():
    p = torch.ones(6, 5, requires_grad=True)
    p.grad = torch.ones_like(p)
    (optimizer := AdamW([p], fused=True)).step()
    assert check_setup(optimizer).ok
    optimizer.state[p]["exp_avg"] = torch.zeros(5, 6).t()
    assert [problem.defect for problem in check_setup(optimizer).problems] == [
        "fused-ignores-strides"
    ]


@pytest.mark.filterwarnings("ignore:optimizer contains a parameter group with duplicate")
def test_mistakes_in_wiring():
    net = model()
    optimizer = SGD([*net.parameters(), net[0].bias], lr=0.1)
    twice, unbound = check_setup(optimizer, StepLR(SGD(net.parameters()), 1)).problems
    assert twice.parameters == ("group 0 #1 [256]", "group 0 #4 [256]")
    assert unbound.what == "StepLR is bound to another optimizer"


def test_a_wrapper_is_looked_through_and_named():
    class Wrapper:
        def __init__(self, optimizer):
            self.optimizer, self.param_groups = optimizer, optimizer.param_groups

    inner = AdamW(model().parameters())
    answer = check_setup(Wrapper(inner), StepLR(inner, 1))
    assert (answer.ok, answer.not_checked[0]) == (True, "Wrapper, which wraps AdamW")


def test_it_changes_nothing():
    net, calls = model(torch.bfloat16), []
    optimizer = AdamW(net.parameters(), lr=torch.tensor(0.01))
    scheduler, average = StepLR(optimizer, 1), AveragedModel(net)
    net(torch.ones(256, dtype=torch.bfloat16)).sum().backward()
    optimizer.step()

    def everything():
        tensors = [[(p, p.grad, p._version) for p in net.parameters()], average.state_dict()]
        tensors += [optimizer.state_dict()["state"], optimizer.param_groups[0]["lr"]]
        numbers = random.getstate(), np.random.get_state()[1].tolist(), scheduler.last_epoch
        switches = torch.is_grad_enabled(), torch.are_deterministic_algorithms_enabled()
        return [*tensors, torch.get_rng_state()], (numbers, switches, AdamW.step)

    hook = register_optimizer_step_pre_hook(lambda *_: calls.append(1))
    try:
        with torch.no_grad(), torch.autocast("cpu"), torch.device("meta"):
            before = everything()
            tensors = copy.deepcopy(
                [[(p.data, *rest) for p, *rest in before[0][0]], *before[0][1:]]
            )
            answer = check_setup(optimizer, scheduler, average)
            after = everything()
        torch.testing.assert_close(after[0], tensors, rtol=0, atol=0)
        assert (after[1], calls) == (before[1], [])
        optimizer.step()
        assert calls == [1]
    finally:
        hook.remove()
    assert str(answer) == str(check_setup(optimizer, scheduler, average))


def test_a_billion_parameters_take_no_memory():
    with torch.device("meta"):
        layers = [torch.nn.Linear(4096, 4096, dtype=torch.bfloat16) for _ in range(60)]
    groups = [{"params": own.parameters(), "lr": 1e-4 * 0.98**i} for i, own in enumerate(layers)]
    optimizer = AdamW(groups)
    tracemalloc.start()
    answer = check_setup(optimizer)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(answer.problems[0].parameters), peak < 50 * 2**20) == (120, True)


class Reduces(SGD):
    def step(self, closure=None):
        torch.distributed.all_reduce(torch.zeros(1))
        return super().step(closure)


def on_the_first_rank_alone():
    from torch.distributed.fsdp import fully_shard

    mesh = torch.distributed.init_device_mesh("cpu", (2,))
    params = list(fully_shard(model(), mesh=mesh).parameters())
    optimizers = AdamW(params), SGD(params, fused=True), Reduces(params)
    answers = [] if torch.distributed.get_rank() else list(map(check_setup, optimizers))
    torch.distributed.barrier()
    return answers


@pytest.mark.since("2.9")
def test_no_rank_waits_for_another():
    sound, fused, reduces = ranks.Ranks("cpu").call(2, on_the_first_rank_alone, lambda _: None)[0]
    assert sound.ok
    assert [problem.defect for problem in fused.problems] == ["dtensor-no-strategy"]
    assert str(reduces).startswith("NOT CHECKED")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (lambda: [AdamW], "for optimizer=, and got the class AdamW"),
        (lambda: [model()], "and got Sequential"),
        (lambda: [o := SGD(model().parameters()), o], "for scheduler="),
        (lambda: [SGD(model().parameters()), None, model()], "for average="),
    ],
)
def test_bad_input(given, words):
    with pytest.raises(BadInput, match=words):
        check_setup(*given())


TRAIN = """
import torch
def sound(dtype=torch.float32):
    print("loading")
    return torch.optim.AdamW(torch.nn.LayerNorm(4, dtype=dtype).parameters()), None
def half():
    return sound(torch.bfloat16)[0]
def broken():
    raise KeyError("config")
"""


@pytest.mark.parametrize(
    ("function", "status", "words"),
    [
        ("train.py:sound", 0, "ok: AdamW"),
        ("train.py:half", 1, "Workaround: "),
        ("train.py:broken", 2, "broken() raised KeyError: 'config'"),
        ("train.py:haf", 2, "half"),
        ("train.py", 2, "name a function"),
    ],
)
def test_the_command(cli, tmp_path, function, status, words):
    (tmp_path / "train.py").write_text(TRAIN)
    got, output = cli("setup", function)
    assert (got, words in output) == (status, True)
