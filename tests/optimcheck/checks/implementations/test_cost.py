"""Each variant of one optimizer gives the same numbers, at another cost."""

import pytest
import torch
from torch.optim import SGD, Adam

from optim_db import BadInput
from optim_db.budget import ONE_GRAPH, lean
from optimcheck import FOREACH, Budget, OptimizerInfo, check_optimizer
from optimcheck.reports.costs import cost_table
from optimcheck.results.comparison import compare
from optimcheck.results.report import Report


class Lean(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1, foreach=True):
        super().__init__(params, {"lr": lr, "foreach": foreach})

    @torch.no_grad()
    def step(self, closure=None):
        loss = closure and torch.enable_grad()(closure)()
        for group in self.param_groups:
            params = [p for p in group["params"] if p.grad is not None]
            for dtype in dict.fromkeys(p.dtype for p in params):
                own = [p for p in params if p.dtype == dtype]
                self.update(own, [p.grad for p in own], group["lr"])
        return loss

    def update(self, params, grads, lr):
        torch._foreach_sub_(params, torch._foreach_mul(grads, lr))


class Rewritten(Lean):
    def update(self, params, grads, lr):
        moves = torch._foreach_mul(grads, -lr)
        torch._foreach_add_(params, moves)


class Copies(Lean):
    def update(self, params, grads, lr):
        copies = torch._foreach_mul(grads, 1.0)
        super().update(params, copies, lr)


class Loops(Lean):
    def update(self, params, grads, lr):
        for p, move in zip(params, torch._foreach_mul(grads, lr), strict=True):
            p.sub_(move)


class Reads(Lean):
    def update(self, params, grads, lr):
        super().update(params, grads, lr)
        if not torch.compiler.is_compiling():
            self.last = grads[0][0, 0].item()


class Recompiles(Lean):
    def update(self, params, grads, lr):
        self.state[params[0]].setdefault("steps", []).append(None)
        lr = lr if len(self.state[params[0]]["steps"]) else 0
        super().update(params, grads, lr)


class Keeps(Lean):
    def update(self, params, grads, lr):
        self.moves = None
        self.moves = torch._foreach_mul(grads, lr)
        torch._foreach_sub_(params, self.moves)


class MixesDtypes(Lean):
    @torch.no_grad()
    def step(self, closure=None):
        params = self.param_groups[0]["params"]
        self.update(params, [p.grad for p in params], self.param_groups[0]["lr"])


class MixesStrides(Lean):
    def update(self, params, grads, lr):
        super().update(params, [grad.contiguous() for grad in grads], lr)


def results_of(cls, budgets=()):
    entry = OptimizerInfo(
        cls,
        name="Descent",
        defaults={"lr": 0.1},
        axes={"lr": [0.1, 0.2]},
        impls=[FOREACH],
        dtypes=["float32", "float64"],
        tensor_options={"lr": ["foreach"]},
        step_count=None,
        budgets=budgets,
    )
    return check_optimizer(entry, checks=["cost"], devices=["cpu"])


def report_of(cls, folder):
    """As `compare` gets it: from a file."""
    report = Report(environment={"torch": "2.13.0"}, settings={"seed": 0}, results=results_of(cls))
    (folder / "report.json").write_text(report.to_json())
    return Report.read(folder / "report.json")


BUDGETS = [*lean(state=0, temporaries=1), *ONE_GRAPH]
DEARER = [
    (Copies, "temporary memory", "copies = torch._foreach_mul"),
    (Loops, "launches for each tensor", "p.sub_(move)"),
    (Reads, "values read back", ".item()"),
    (Keeps, "state", "self.moves = torch._foreach_mul"),
    (MixesDtypes, "launches for each tensor", "torch._foreach_sub_"),
    (MixesStrides, "launches for each tensor", "grad.contiguous()"),
    pytest.param(Recompiles, "recompiles", "steps", marks=pytest.mark.since("2.8")),
]


@pytest.mark.since("2.8")
@pytest.mark.parametrize("cls", [Lean, Rewritten])
def test_within_its_budget(cls):
    (result,) = results_of(cls, BUDGETS)
    assert (result.verdict, result.skipped_cases) == ("passed", [])


@pytest.mark.parametrize(("cls", "count", "line"), DEARER)
def test_over_its_budget(cls, count, line):
    (result,) = results_of(cls, BUDGETS)
    messages = [f.message for f in result.findings if f.symptom.endswith(count)]
    assert result.verdict == "failed"
    assert any(line in message for message in messages)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return report_of(Lean, tmp_path_factory.mktemp("base"))


@pytest.mark.parametrize(("cls", "count", "line"), DEARER)
def test_dearer_than_its_base(base, tmp_path, cls, count, line):
    new = report_of(cls, tmp_path)
    words = [change.words for change in compare(base, new).changed]
    assert any(f"{count} rose" in own and line in own for own in words), words
    assert compare(base, new).status == 1
    assert compare(base, new, accept=["Descent"]).status == 0


def test_as_cheap_as_its_base_or_cheaper(base, tmp_path):
    assert compare(base, report_of(Rewritten, tmp_path)).status == 0
    assert compare(report_of(Copies, tmp_path), base).status == 0


def test_counts_with_no_budget_are_shown_and_do_not_pass(base):
    (result,) = base.results
    assert (result.verdict, "no budget" in result.reason) == ("skipped", True)
    assert cost_table(base.results).splitlines()[-1].split()[:8] == [
        *("Descent", "foreach", "cpu"),
        *("0", "1", "2", "0", "0"),
    ]


def test_a_run_of_counts_alone_can_be_compared(cli, tmp_path):
    for name, cls in (("base", Lean), ("new", Reads)):
        report_of(cls, tmp_path)
        (tmp_path / "report.json").rename(name)
    assert "judged nothing" in cli("report", "base")[1]
    assert cli("compare", "base", "new")[0] == 1


def test_a_count_that_stays_on_the_host_is_no_launch_and_no_read(passes):
    counts = passes("cost", Adam, impl="foreach").cases[0].cost.counts
    assert list(counts.values()) == [2, 1, 7, 0, 0]


def test_a_subclass_is_not_held_to_the_budget_of_its_base(unlisted):
    class Clips(SGD):
        def step(self, closure=None):
            self.norm = self.param_groups[0]["params"][0].norm().item()
            return super().step(closure)

    assert unlisted("cost", Clips).findings == []


def test_a_budget_for_an_option_that_it_lacks():
    with pytest.raises(BadInput, match="field budgets: unknown option 'amsgrad'"):
        results_of(Lean, [Budget(when=["amsgrad"], state=1)])
