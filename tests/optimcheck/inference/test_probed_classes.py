"""A class that claims nothing is held to an algorithm that fits it, and has promised nothing."""

import pytest
import torch

from optimcheck import check_optimizer
from optimcheck.inference.probing import infer


class Momentum(torch.optim.Optimizer):
    """torch's SGD, written afresh."""

    def __init__(self, params, lr=0.1, momentum=0.9, weight_decay=0.0, foreach=False):
        options = {"lr": lr, "momentum": momentum, "weight_decay": weight_decay}
        super().__init__(params, {**options, "foreach": foreach})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                velocity = self.state[p].setdefault("velocity", torch.zeros_like(p))
                self.update(p, velocity.mul_(group["momentum"]), group)

    def update(self, p, velocity, group):
        velocity.add_(p.grad + group["weight_decay"] * p)
        p.sub_(velocity, alpha=group["lr"] * self.factor(p, group))

    def factor(self, p, group):
        return 1


def reference_cell(cls):
    cell = {"impls": ["foreach"], "dtypes": ["float32"], "devices": ["cpu"]}
    (result,) = check_optimizer(cls, checks=["reference"], **cell)
    return result


def test_a_class_that_fits_is_compared():
    assert reference_cell(Momentum).verdict == "passed"


def test_one_path_departs_on_a_large_tensor():
    class Faulty(Momentum):
        def factor(self, p, group):
            return 1 + (group["foreach"] and p.numel() > 5000)

    assert {finding.label for finding in reference_cell(Faulty).findings} == {"formula-threaded"}


def test_where_all_paths_depart_it_is_inconclusive_and_says_where():
    class OnPurpose(Momentum):
        def factor(self, p, group):
            return 1 + (p.numel() > 5000)

    result = reference_cell(OnPurpose)
    assert result.verdict == "inconclusive"
    assert "on every path" in result.reason


def test_decay_after_the_update_is_named():
    class Late(Momentum):
        def update(self, p, velocity, group):
            p.sub_(velocity.add_(p.grad), alpha=group["lr"])
            p.mul_(1 - group["lr"] * group["weight_decay"])

    assert "assumed: weight decay is decoupled, after the update" in infer(Late, {}).notes


def test_a_step_whose_own_tensors_do_not_fit_fails():
    class Faulty(Momentum):
        def update(self, p, velocity, group):
            velocity.add_(torch.stack([p.grad, p.grad]))

    results = check_optimizer(Faulty, checks=["extremes"], devices=["cpu"])
    assert "failed" in {result.verdict for result in results}


@pytest.mark.since("2.6")
def test_its_own_compiler_is_switched_off_and_that_is_said():
    class Compiling(Momentum):
        def update(self, p, velocity, group):
            torch.compile(Momentum.update, fullgraph=True)(self, p, velocity, group)

    entry, notes, _ = infer(Compiling, {})
    assert entry.uncompiled
    assert any("its own torch.compile" in note for note in notes)
    assert reference_cell(Compiling).verdict == "passed"


@pytest.mark.since("2.6")
@pytest.mark.parametrize("indirect", [False, True])
def test_a_class_that_compiles_after_its_first_trial_step_runs_eagerly(indirect):
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph

    halve = torch.compile(lambda tensor: tensor / 2, backend=backend)

    class RefusesVectorsFirst(Momentum):
        def update(self, p, velocity, group):
            if any(member.ndim != 2 for member in group["params"]):
                raise ValueError("only matrices are supported")
            p.sub_(halve(p.grad), alpha=group["lr"])

    class CompilesInFloat64(Momentum):
        def update(self, p, velocity, group):
            if p.dtype == torch.float64:
                torch.compile(lambda: p.grad * 2, backend=backend)()
            super().update(p, velocity, group)

    cls = RefusesVectorsFirst if indirect else CompilesInFloat64
    results = check_optimizer(cls, checks=["resume", "dtypes"], devices=["cpu"])
    verdicts = {result.verdict for result in results}
    assert "passed" in verdicts and "failed" not in verdicts
    assert graphs == []


@pytest.mark.since("2.6")
def test_an_average_that_compiles_its_update_runs_eagerly(faults_of):
    def backend(graph, _):
        raise RuntimeError("the compiler ran")

    class CompiledAverage(torch.optim.swa_utils.AveragedModel):
        def update_parameters(self, model):
            torch.compile(super().update_parameters, backend=backend)(model)

    assert faults_of("reference", CompiledAverage) == []


def test_a_crash_on_vectors_is_a_fault_unless_it_is_meant_for_matrices():
    class Faulty(Momentum):
        def factor(self, p, group):
            return p.shape[0] / p.shape[1]

    class Documented(Faulty):
        """It takes 2D parameters."""

    assert infer(Documented, {}).entry.ndim == 2
    results = check_optimizer(Faulty, checks=["extremes"], devices=["cpu"])
    assert "failed" in {result.verdict for result in results}


def test_mixing_up_its_own_dtypes_is_a_fault():
    class Faulty(Momentum):
        def factor(self, p, group):
            return 1 + 0 * torch.dot(p.flatten(), torch.ones(p.numel())).item()

    results = check_optimizer(Faulty, checks=["dtypes"], dtypes=["bfloat16"], devices=["cpu"])
    assert {result.verdict for result in results} == {"failed"}


def test_a_class_for_pairs_of_matrices_is_not_covered_and_is_not_failed():
    class Pairs(Momentum):
        @torch.no_grad()
        def step(self):
            params = self.param_groups[0]["params"]
            for a, b in zip(params[::2], params[1::2], strict=False):
                a.sub_(a.grad @ b @ b.T)

    assert infer(Pairs, {}).entry.skips_everything
