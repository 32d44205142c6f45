"""No crash is taken for a pass, and no sound optimizer is blamed."""

import os
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from optimcheck import OptimizerInfo, check_optimizer
from optimcheck.core.errors import HarnessError
from optimcheck.core.settings import Settings
from optimcheck.engine.execution import run_cell
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import targets_of
from optimcheck.inference import probing
from optimcheck.results.report import Report
from optimcheck.subjects.host import torch_state


class Smooth(torch.optim.Optimizer):
    """A sound rule that no reference has. Subclasses change one part of it."""

    def __init__(self, params, lr=0.1, weight_decay=0.0, maximize=False):
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, "maximize": maximize})

    @torch.no_grad()
    def step(self, closure=None):
        loss = closure and torch.enable_grad()(closure)()
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                if p.is_complex():
                    raise RuntimeError("only real parameters")
                grad = self.gradient(p) * (-1 if group["maximize"] else 1)
                self.move(p, grad / (1 + grad.abs()), self.state[p], group)
        return loss

    def gradient(self, p):
        if p.grad.is_sparse:
            raise RuntimeError("only dense gradients")
        return p.grad

    def move(self, p, update, state, group):
        p.sub_((update + group["weight_decay"] * p) * group["lr"])


def changed(name, **methods):
    return type(name, (Smooth,), {"__module__": __name__, **methods})


def cells(optimizer, *checks, **settings):
    planned = plan(targets_of([optimizer]), Settings(checks=checks, devices="cpu", **settings))
    return list(map(run_cell, planned.cells))


def verdicts(optimizer, *checks, **settings):
    return {result.verdict for result in cells(optimizer, *checks, **settings)} - {"skipped"}


def gaps(results):
    return {case.gap for result in results for case in result.skipped_cases}


@pytest.mark.parametrize(
    "slip",
    [lambda p, state: state["count"], lambda p, state: p.grad.sqare(), lambda p, state: [][0]],
)
def test_a_class_that_cannot_step_fails(slip):
    cls = changed("Slips", move=lambda self, p, update, state, group: slip(p, state))
    assert verdicts(cls, "defaults") == {"failed"}


def test_a_slip_in_the_sparse_branch_fails_and_a_refusal_or_a_limit_of_torch_does_not():
    def slips(self, p):
        return p.grad.coalesce().indices()[9] if p.grad.is_sparse else p.grad

    assert verdicts(changed("Slips", gradient=slips), "sparse") == {"failed"}
    assert gaps(cells(Smooth, "sparse")) == {"refused"}
    assert gaps(cells(changed("Unaware", gradient=lambda self, p: p.grad), "sparse")) == {
        "torch_limit"
    }


def test_a_slip_in_one_dtype_fails_and_a_kernel_that_torch_lacks_does_not():
    def slips(self, p):
        return p.grad * {torch.float32: 1, torch.float64: 1, torch.float16: 1}[p.dtype]

    def decomposes(self, p):
        return p.grad * torch.linalg.svdvals(torch.eye(2).to(p))[0]

    assert verdicts(changed("Slips", gradient=slips), "dtypes") == {"failed", "passed"}
    assert verdicts(changed("Decomposes", gradient=decomposes), "dtypes") == {"passed"}


@pytest.mark.since("2.5")
@pytest.mark.parametrize(
    ("act", "verdict"),
    [
        (lambda p: os.abort(), "failed"),
        (lambda p: {}["shard"], "failed"),
        (lambda p: p.numpy(), "skipped"),
    ],
)
def test_a_rank_that_dies_or_slips_fails(act, verdict):
    def gradient(self, p):
        if hasattr(p, "placements"):
            act(p)
        return p.grad

    entry = OptimizerInfo(changed("OnRanks", gradient=gradient), defaults={"lr": 0.1})
    planned = plan(targets_of([entry]), Settings(devices="cpu"), of=9)
    (result,) = (run_cell(cell) for cell in planned.cells if cell.check == "sharded")
    assert result.verdict == verdict
    assert {c.gap for c in result.skipped_cases if c.label == "fully-shard"} == {"left_out"}


def test_a_slip_that_shows_only_when_traced_fails(monkeypatch):
    def slips(self, p):
        return {}["traced"] if compiling else p.grad

    def compile_(function, backend):
        def compiled():
            compiling.append(True)
            try:
                function()
            finally:
                compiling.clear()

        return compiled

    compiling = []
    monkeypatch.setattr(torch, "compile", compile_)
    assert verdicts(changed("Slips", gradient=slips), "compile") == {"failed"}


def test_a_python_that_the_compiler_refuses_is_no_fault(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("Dynamo is not supported on Python 3.99+")

    monkeypatch.setattr(torch, "compile", refuse)
    results = cells(torch.optim.SGD, "compile")
    assert (gaps(results), any(result.findings for result in results)) == ({"torch_limit"}, False)


def test_an_exception_in_probing_is_the_classes_finding_or_our_error(monkeypatch):
    def slips(self, p):
        if torch._C._len_torch_function_stack() and not seen:  # in one trial run, and never again
            seen.append(True)
            return {}["once"]
        return p.grad

    seen = []
    (result,) = cells(changed("Slips", gradient=slips), "defaults")
    assert [(f.label, f.symptom) for f in result.findings] == [("probing", "KeyError: 'once'")]

    monkeypatch.setattr(probing, "_STAGES", [divmod])
    with pytest.raises(HarnessError, match="probing failed: TypeError"):
        check_optimizer(Smooth)


def test_steps_that_nobody_compared_do_not_pass():
    def reference(param, grad, state, *, t, lr):
        total = np.sum(param * param)
        tie = t > 1 and total > np.sum(param * param) * (1 + 1e-12)
        return param - lr * grad / (1 + abs(grad)) * (2 if tie else 1), {}

    def strays(self, p, update, state, group):
        p.sub_(update * group["lr"] * (5 if state.get("_stepped") else 1))
        state["_stepped"] = "yes"

    fields = {"reference": reference, "defaults": {"lr": 0.1}, "tolerance": "spread"}
    fields |= {"step_count": None, "coupling": "tensor"}
    assert verdicts(OptimizerInfo(Smooth, **fields), "reference", dtypes="float32") == {"passed"}
    (result,) = cells(
        OptimizerInfo(changed("Strays", move=strays), **fields), "reference", dtypes="float32"
    )
    assert (result.verdict, result.reason) == (
        "inconclusive",
        "the reference can be followed for only 1 of 4 steps",
    )


@pytest.mark.parametrize(("unclear", "verdict"), [(3, "passed"), (4, "inconclusive")])
def test_a_cell_passes_only_on_most_of_its_cases(simulated, unclear, verdict):
    result = simulated().results[0]
    for case in result.cases[:unclear]:
        case.outcome = "inconclusive"
    assert (result.decided().verdict, len(result.gaps)) == (verdict, unclear)


@pytest.mark.parametrize("check", ["symmetry", "weight_decay", "memory", "model"])
def test_nan_satisfies_no_law(check):
    ruined = changed("Ruined", move=lambda self, p, *_: p.fill_(torch.nan))
    entry = OptimizerInfo(ruined, defaults={"weight_decay": 0.0}, axes={"weight_decay": [0.0, 0.3]})
    (result,) = cells(entry, check)
    assert result.verdict in ("failed", "inconclusive")
    assert "right" not in {case.outcome for case in result.cases}


@pytest.mark.parametrize("check", ["hooks", "errors"])
def test_what_cannot_fail_is_not_counted_as_checked(check):
    (result,) = cells(Smooth, check)
    assert (result.verdict, "--strict" in result.reason) == ("skipped", True)
    assert verdicts(Smooth, check, strict=True) == {"passed"}


def _toward_the_start(self, p, update, state, group):
    start = state.setdefault("start", p.clone())
    p.sub_((update + group["weight_decay"] * (p - start)) * group["lr"])


def _cautiously(self, p, update, state, group):
    p.sub_((update + group["weight_decay"] * p * (update * p > 0)) * group["lr"])


def _away_from_zero(self, p, update, state, group):
    p.sub_((update - group["weight_decay"] * p.tanh()) * group["lr"])


@pytest.mark.parametrize(
    ("move", "fails"),
    [
        (_toward_the_start, False),
        (_cautiously, False),
        (_away_from_zero, True),
    ],
)
def test_decay_fails_only_in_a_form_that_nobody_has_published(move, fails):
    assert ("failed" in verdicts(changed("Decays", move=move), "weight_decay")) == fails


def test_a_rule_that_keeps_parameters_positive_need_not_be_symmetric():
    def projected(self, p, update, state, group):
        p.sub_(update * group["lr"]).clamp_(min=0)

    assert "failed" not in verdicts(changed("Projected", move=projected), "symmetry")


def _noisy(self, p):
    return p.grad + 0.005 * torch.randn(p.shape).to(p)


def test_noise_may_depend_on_the_default_dtype_and_on_the_sign():
    assert "failed" not in verdicts(changed("Noisy", gradient=_noisy), "dtypes")
    assert verdicts(changed("Noisy", gradient=_noisy), "maximize") == {"passed"}


def test_noise_hides_no_fault_that_is_larger():
    def never_maximises(self, p, update, state, group):
        p.sub_(update * (-1 if group["maximize"] else 1) * group["lr"])

    cls = changed("Noisy", gradient=_noisy, move=never_maximises)
    assert verdicts(cls, "maximize") == {"failed"}


def test_a_group_that_changes_phase_together_is_coupled():
    class Switches(Smooth):
        def move(self, p, update, state, group):
            if p.ndim > 3:
                group["phase"] = "slow"
            p.sub_(update * group["lr"] * (0.5 if group.get("phase") == "slow" else 1))

    assert verdicts(Switches, "model") == {"passed"}


@pytest.mark.parametrize(("only_at_first", "verdict"), [(True, "passed"), (False, "failed")])
def test_only_a_warm_up_may_take_its_lr_from_the_constructor(only_at_first, verdict):
    class WarmsUp(Smooth):
        def __init__(self, params, lr=0.1, warmup_steps=100):
            super().__init__(params, lr)
            self.target, self.warmup_steps = lr, warmup_steps

        def move(self, p, update, state, group):
            state["step"] = state.get("step", 0) + 1
            warming = state["step"] < self.warmup_steps or not only_at_first
            p.sub_(update * (self.target / 2 if warming else group["lr"]))

    assert verdicts(WarmsUp, "groups") == {verdict}


@pytest.mark.parametrize("heeds", [True, False])
def test_a_rule_that_reads_the_loss_may_expect_either_sign(heeds):
    class Polyak(Smooth):
        def step(self, closure):
            self.loss = float(closure())
            super().step()

        def move(self, p, update, state, group):
            sign = -1 if group["maximize"] and not heeds else 1
            p.sub_(update * sign * group["lr"] * (2 + np.tanh(self.loss)))

    assert verdicts(Polyak, "maximize") == {"passed" if heeds else "failed"}


def test_no_check_makes_a_case_that_a_full_matrix_cannot_afford():
    def squares(self, p):
        sizes.append(p.numel())
        if p.numel() > 2000:
            pytest.fail(f"a case of {p.numel()} elements")
        return (torch.eye(p.numel()).to(p) @ p.grad.flatten()).view_as(p)

    def reference(param, grad, state, *, t, lr):
        return param - lr * grad / (1 + abs(grad)), {}

    sizes, cls = [], changed("Squares", gradient=squares)
    entry = OptimizerInfo(
        cls, reference=reference, defaults={"lr": 0.1}, step_count=None, coupling="tensor"
    )
    results = cells(entry, "reference", dtypes=["float32", "bfloat16"])
    assert ({result.verdict for result in results}, gaps(results)) == ({"passed"}, {"too_large"})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.parametrize("allocate", [torch.empty, np.empty])
def test_reaching_the_memory_limit_costs_one_case(allocate):
    def greedy(self, p):
        if p.ndim == 3:
            allocate(2**29)
        return p.grad

    torch_state.warm_up()
    entry = OptimizerInfo(
        changed("Greedy", gradient=greedy), defaults={"lr": 0.1}, axes={"lr": [0.1, 0.2, 0.3]}
    )
    (result,) = cells(entry, "extremes", dtypes="float32", memory=1)
    assert (result.findings, [c.gap for c in result.skipped_cases]) == ([], ["out_of_memory"])
    assert (result.verdict, len(result.cases)) == ("passed", 3)


@pytest.mark.since("2.7")
def test_a_defect_is_fixed_only_if_every_optimizer_that_has_it_is_right():
    def report(*classes):
        results = [r for cls in classes for r in cells(cls, "side_effects")]
        return Report(results=results)

    assert report(torch.optim.AdamW).fixed == []
    both = report(torch.optim.Adam, torch.optim.SGD)
    for result in both.results:
        result.findings, result.awaited = [], ["learnt-decay-gradient"]
    assert both.fixed == ["learnt-decay-gradient"]
    assert replace(both, results=both.results[:1]).fixed == []
    assert replace(both, settings={"impls": ["foreach"]}).fixed == []
