"""A class that refuses CPU tensors is probed on the accelerator."""

import pytest

SOURCE = """
import torch

class SGD(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1):
        super().__init__(params, {{"lr": lr}})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                if p.is_cpu:
                    raise ValueError("the parameters must be on a GPU")
                p.sub_(p.grad, alpha={factor} * group["lr"])
"""
ARGUMENTS = "gpu_only:SGD", "--check=reference", "--dtype=float32"


def test_a_correct_class_passes_on_the_gpu_and_is_skipped_on_the_cpu(tmp_path, on_gpu):
    (tmp_path / "gpu_only.py").write_text(SOURCE.format(factor=1))
    status, output, report = on_gpu(*ARGUMENTS, device=None)
    assert status == 0, output
    assert {r.device: r.verdict for r in report.results} == {"cpu": "skipped", "gpu": "passed"}
    assert "it was probed on gpu" in output


@pytest.mark.slow
def test_a_faulty_class_fails_on_the_gpu(tmp_path, on_gpu):
    (tmp_path / "gpu_only.py").write_text(SOURCE.format(factor=2))
    status, output, _ = on_gpu(*ARGUMENTS)
    assert (status, "departs from SGD" in output) == (1, True), output
