"""An implementation's name is a label."""

from dataclasses import replace
from pathlib import Path

import pytest
from torch.optim import Adam

from optimcheck import check_optimizer
from optimcheck.subjects.host.machine import BUILD

LIBRARY = """
import torch
from optimcheck import Impl, OptimizerInfo

class Descent(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1, triton=False):
        super().__init__(params, {"lr": lr, "triton": triton})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                p.sub_(p.grad, alpha=group["lr"] * (1.5 if group["triton"] else 1))

ENTRY = OptimizerInfo(
    Descent,
    defaults={"lr": 0.1},
    axes={"lr": [0.1, 0.2]},
    impls=[Impl("eager"), Impl("triton-v2", {"triton": True})],
)
"""


@pytest.mark.slow
def test_other_names_change_no_result(entry_for):
    def outcomes(entry):
        results = check_optimizer(entry, devices=["cpu"])
        return [(r.check, r.dtype, r.verdict, [c.outcome for c in r.cases]) for r in results]

    usual = entry_for(Adam).on(BUILD)
    names = {"forloop": "fast", "foreach": "triton", "fused": "c"}

    def renamed(selectors):
        return [replace(s, impls=[names[name] for name in s.impls]) for s in selectors]

    labelled = replace(
        usual,
        impls=[replace(impl, name=names[impl.name]) for impl in usual.impls],
        tensor_options={k: [names[n] for n in v] for k, v in usual.tensor_options.items()},
        error_inputs=renamed(usual.error_inputs),
    )
    assert outcomes(labelled) == outcomes(usual)


def test_a_name_of_ones_own_works_in_filters_ids_and_baselines(gate, tmp_path, cli):
    Path("labelled.py").write_text(LIBRARY)
    Path("old.toml").write_text(
        'schema = 1\n[[known]]\noptimizer = "Descent"\nimpls = ["triton-v2"]\nreason = "old"\n'
    )
    selection = ["--check=impl_parity", "--impl=triton-v2", "--dtype=float32"]
    status, _, report = gate(tmp_path, "labelled.py", *selection, "--baseline=old.toml")
    (result,) = report.results
    assert (status, result.id) == (0, "Descent-impl_parity-triton-v2-float32-cpu")
    assert result.verdict == "known"
    assert cli("replay", result.findings[0].case)[0] == 1
