"""opacus's DPOptimizer, which clips the gradient of each sample, and adds noise."""

import torch

from optimcheck import OptimizerInfo


def step_on_two_samples(optimizer, closure):
    optimizer.zero_grad()
    closure()
    for p in (p for group in optimizer.param_groups for p in group["params"]):
        if p.requires_grad_(p.grad is not None).requires_grad:  # it steps all that are not frozen
            p.grad_sample = torch.stack([p.grad / 4, 3 * p.grad / 4])
    optimizer.step()


ENTRY = OptimizerInfo(
    "opacus.optimizers:DPOptimizer",
    wraps=True,
    protocol=step_on_two_samples,
    kwargs={"noise_multiplier": 0.1, "max_grad_norm": 1.0, "expected_batch_size": 2},
    defaults={"noise_multiplier": 0.1, "max_grad_norm": 1.0},
    axes={"noise_multiplier": [0.0, 0.1], "max_grad_norm": [1e6, 1.0]},
    effective=[{"noise_multiplier": 0.0}, {"max_grad_norm": 1e6}],
    constructor_only=["noise_multiplier", "max_grad_norm"],
    coupling="all",
    random=["float16", "bfloat16", "float32", "float64"],
    conventions=["gradients", "complex", "copying", "hooks", "errors"],
)
