import pytest
import torch

from optimcheck.subjects.host.emulation import FakeCuda, HostReads, Kernels
from optimcheck.subjects.host.machine import BUILD


def whereabouts(tensor):
    return tensor.device.type, tensor.is_cuda, tensor.is_cpu


def test_tensors_claim_to_be_on_cuda_unless_they_are_named():
    fake, honest = torch.ones(2), torch.ones(2)
    with FakeCuda(honest):
        seen = whereabouts(fake), whereabouts(fake + 1), whereabouts(honest)
    assert seen == (("cuda", True, False), ("cuda", True, False), ("cpu", False, True))
    assert whereabouts(fake) == ("cpu", False, True)


def test_what_is_sent_to_cuda_stays_on_the_cpu_with_its_values():
    x = torch.tensor([1.0, 2.0])
    with FakeCuda():
        total = x.to(x.device) + torch.ones(2, device=x.device) + torch.ones(2, device="cuda")
    assert total.is_cpu
    assert total.tolist() == [3, 4]


@pytest.mark.parametrize("name", ["forloop", "foreach", "fused"])
def test_kernels_tells_the_implementations_apart(entry_for, name):
    impl = entry_for(torch.optim.Adam).impl(name)
    if not impl.exists_on("cpu", BUILD):
        pytest.skip(f"this torch has no {name} on the CPU")
    p = torch.zeros(3, requires_grad=True)
    p.grad = torch.ones(3)
    optimizer = torch.optim.Adam([p], lr=0.5, **impl.kwargs)
    with Kernels() as seen:
        optimizer.step()
    assert seen.ran == name
    torch.testing.assert_close(p.detach(), torch.full([3], -0.5))


def test_each_watch_starts_afresh():
    with Kernels() as first:
        torch._foreach_add_([torch.ones(1)], 1)
    with Kernels() as second:
        torch.ones(1).add_(1)
    assert (first.ran, second.ran) == ("foreach", "forloop")


def test_a_tensor_stays_on_the_cpu_until_it_is_sent():
    param = torch.ones(1)
    with FakeCuda():
        count = torch.as_tensor(0.0).clone() + 1
        assert count.is_cpu
        assert count.to(param.device).is_cuda and (param * count).is_cuda
        assert count.is_cpu


@pytest.mark.parametrize(
    ("use", "waits"),
    [
        (lambda p: torch.full((), 1.0, device="cpu").item(), False),
        (lambda p: torch.scalar_tensor(1.0).sqrt().item(), False),
        (lambda p: torch.stack([p, p]).to(p.device.type)[0], False),
        (lambda p: torch.ones(1).add_(1, alpha=p.sum()), True),
        (lambda p: torch.stack([p, p]).sum().item(), True),
        (lambda p: p.cpu(), True),
        (lambda p: torch.equal(p, p), True),
        (lambda p: p[p > 0], True),
    ],
)
def test_only_a_number_from_the_gpu_is_a_read(use, waits):
    param = torch.ones(2)
    with FakeCuda(), HostReads() as reads:
        use(param)
    assert bool(reads.seen) == waits
