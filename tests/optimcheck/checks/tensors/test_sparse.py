import pytest
import torch
from torch.optim import SGD, Adagrad, SparseAdam

DIFFERS = "differs from the reference"


def with_sparse_gradients(base, change):
    class Preprocessing(base):
        def step(self):
            for p in self.param_groups[0]["params"]:
                if p.grad.is_sparse:
                    p.grad = change(p.grad)
            super().step()

    return Preprocessing


@pytest.mark.parametrize("sound", [Adagrad, SparseAdam])
def test_passes(passes, sound):
    passes("sparse", sound)


def test_duplicates_overwrite_each_other(catches):
    def scattered(grad):
        if grad.is_coalesced():
            return grad
        dense = torch.zeros(grad.shape).index_put(tuple(grad._indices()), grad._values())
        return dense.to_sparse()

    catches("sparse", with_sparse_gradients(Adagrad, scattered), DIFFERS, only="uncoalesced")


def test_whole_rows_are_not_expected(catches):
    def as_elements(grad):
        grad = grad.coalesce()
        return torch.sparse_coo_tensor(grad.indices(), grad.values().flatten(), grad.shape)

    faulty = with_sparse_gradients(Adagrad, as_elements)
    catches("sparse", faulty, "RuntimeError", only="sparse_rows")


def test_an_empty_gradient_is_not_counted_as_a_step(catches, misreading):
    def skips_the_empty(group):
        return {"params": [p for p in group["params"] if p.grad.coalesce().values().numel()]}

    faulty = misreading(SparseAdam, skips_the_empty)
    catches("sparse", faulty, "state 'step' is missing", only="empty")


def test_a_stored_zero_is_dropped(catches):
    faulty = with_sparse_gradients(SparseAdam, lambda grad: grad.to_dense().to_sparse())
    catches("sparse", faulty, f"state 'exp_avg' {DIFFERS}")


@pytest.mark.parametrize("impl", ["forloop", "foreach"])
def test_maximize_is_lost(catches, misreading, impl):
    def loses_maximize(group):
        return {"maximize": False} if group["params"][-1].grad.is_sparse else {}

    result = catches("sparse", misreading(SGD, loses_maximize), DIFFERS, impl=impl)
    assert all(finding.kwargs["maximize"] for finding in result.findings if not finding.known)


def test_a_complex_gradient_is_conjugated(catches):
    faulty = with_sparse_gradients(SGD, torch.conj_physical)
    catches("sparse", faulty, DIFFERS, dtype="complex64")


def test_the_first_gradient_speaks_for_all(catches):
    class AsksTheFirst(Adagrad):
        def step(self):
            params = self.param_groups[0]["params"]
            if not params[0].grad.is_sparse:
                self.sizes = [p.grad.view(-1).shape for p in params]
            super().step()

    catches("sparse", AsksTheFirst, "Error", only="beside-dense")


@pytest.mark.parametrize(("sums", "verdict"), [(True, "passed"), (False, "failed")])
def test_with_no_reference_repeated_indices_are_summed(run_check, sums, verdict):
    class Signs(torch.optim.SGD):
        def step(self):
            for p in self.param_groups[0]["params"]:
                grad = p.grad.coalesce() if sums else p.grad
                signs = torch.sparse_coo_tensor(grad._indices(), grad._values().sign(), p.shape)
                p.detach().sub_(signs, alpha=0.1)

    assert run_check("sparse", Signs, reference=None).verdict == verdict
