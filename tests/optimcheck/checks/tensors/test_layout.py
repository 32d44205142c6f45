import pytest
import torch
from torch.optim import SGD, Adam

DIFFERS = "differs from contiguous tensors"


def in_memory_order(t):
    """What a kernel sees if it takes a dense tensor for a contiguous one."""
    return t.as_strided([t.numel()], [1]).view(t.shape)


@pytest.mark.parametrize("impl", ["forloop", "foreach"])
def test_passes_adam(passes, impl):
    passes("layout", Adam, impl=impl)


def test_a_parameter_is_updated_through_a_copy(catches):
    class Reshapes(SGD):
        def step(self):
            (group,) = self.param_groups
            for p in group["params"]:
                p.detach().reshape(-1).sub_(p.grad.reshape(-1), alpha=group["lr"])

    only = "(transposed|channels_last)-parameter"
    catches("layout", Reshapes, f"the parameter {DIFFERS}", only=only, axes={"lr": [0.1, 0.2]})


def test_a_gradient_is_read_in_memory_order(catches):
    class IgnoresGradientStrides(SGD):
        def step(self):
            for p in self.param_groups[0]["params"]:
                p.grad = in_memory_order(p.grad)
            super().step()

    result = catches("layout", IgnoresGradientStrides, DIFFERS, only=r"[\w-]+-gradient")
    layouts = {finding.facts["layout"].split()[0] for finding in result.findings}
    assert layouts == {"transposed", "sliced", "channels_last"}


def test_state_is_read_in_memory_order(catches):
    class IgnoresStateStrides(SGD):
        def step(self):
            for p, state in self.state.items():
                if (
                    p.is_contiguous()
                    and p.grad.is_contiguous()
                    and state.get("momentum_buffer") is not None
                ):
                    state["momentum_buffer"] = in_memory_order(state["momentum_buffer"])
            super().step()

    catches("layout", IgnoresStateStrides, f"state 'momentum_buffer' {DIFFERS}", only=r"\w+-state")


def test_a_crash_on_a_strided_gradient(catches):
    class Flattens(SGD):
        def step(self):
            self.norms = [p.grad.view(-1).norm() for p in self.param_groups[0]["params"]]
            super().step()

    catches("layout", Flattens, "RuntimeError: view size", only=r"[\w-]+-gradient")


def test_the_conjugate_bit_is_dropped(catches, passes):
    class ReadsRawGradients(SGD):
        def step(self):
            for p in self.param_groups[0]["params"]:
                p.grad = torch.conj(p.grad) if p.grad.is_conj() else p.grad
            super().step()

    passes("layout", SGD, dtype="complex64")
    catches("layout", ReadsRawGradients, DIFFERS, only="conj_view-gradient", dtype="complex64")
