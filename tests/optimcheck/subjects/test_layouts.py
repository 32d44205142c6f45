import pytest
import torch

from optimcheck.subjects.data import layouts
from optimcheck.subjects.kinds.flat_buffer import in_one_buffer

DENSE = ["transposed", "channels_last", "sliced", "offset", "conj_view"]


def numbered(*shape, dtype=torch.float32):
    values = torch.arange(1, torch.Size(shape).numel() + 1).reshape(shape)
    return (values * (1 + 2j) if dtype.is_complex else values).to(dtype)


@pytest.mark.parametrize("name", DENSE)
@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (5, 4), (2, 3, 2, 2)])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.complex64])
def test_a_layout_keeps_the_values(name, shape, dtype):
    laid_out = getattr(layouts, name)(numbered(*shape, dtype=dtype))
    assert laid_out.dtype == dtype
    assert torch.equal(laid_out, numbered(*shape, dtype=dtype))


def test_each_layout_is_what_it_says():
    matrix = numbered(5, 4, dtype=torch.complex64)
    assert layouts.transposed(matrix).stride() == (1, 5)
    assert layouts.sliced(matrix).stride() == (8, 2)
    assert layouts.offset(matrix).storage_offset() == 20
    assert layouts.conj_view(matrix).is_conj()
    assert layouts.channels_last(numbered(2, 3, 2, 2)).stride() == (12, 1, 6, 3)


def test_views_of_one_buffer_keep_their_values_and_have_gaps_between_them():
    tensors = [numbered(5, 3), numbered(), numbered(2)]
    views = in_one_buffer(tensors)
    assert all(torch.equal(*pair) for pair in zip(views, tensors, strict=True))
    assert len({view.untyped_storage().data_ptr() for view in views}) == 1

    end = 0
    for view in views:
        assert view.storage_offset() > end
        end = view.storage_offset() + view.numel()
    assert views[0].untyped_storage().nbytes() >= 2 * end * views[0].element_size()


@pytest.mark.parametrize(
    ("name", "stored", "sparse_dims"),
    [("coalesced", 4, 2), ("uncoalesced", 8, 2), ("sparse_rows", 2, 1)],
)
def test_a_sparse_layout_stores_what_is_present_zeros_too(name, stored, sparse_dims):
    dense = numbered(3, 2) - 1
    present = torch.tensor([[True], [False], [True]]).expand(3, 2)
    sparse = getattr(layouts, name)(dense, present)
    assert torch.equal(sparse.to_dense(), dense * present)
    assert (len(sparse._values()), sparse.sparse_dim()) == (stored, sparse_dims)
