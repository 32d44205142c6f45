"""`torch.cat` against `numpy.concatenate`, bit for bit. Flat buffers and LBFGS rest on it.

The CPU kernel copies bytes directly when the inputs are contiguous, of one dtype and joined on
dimension 0, and there is one thread or the result has under 32,768 elements (pytorch #106727).
These tests stand on both sides of each of those conditions.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
import torch

from optim_db.devices import device_type
from optimcheck.subjects.host import devices

INTEGERS = ("bool", "uint8", "int8", "int16", "int32", "int64")
# Shapes of results: a tiny one, and those of 32,767, 32,768 and 32,769 elements.
SHAPES = [(7, 5), (151, 217), (128, 256), (331, 99)]
# The strides of a matrix that has so many rows and columns.
LAYOUTS = {
    "contiguous": lambda rows, cols: (cols, 1),
    "column-slice": lambda rows, cols: (cols + 2, 1),
    "every-other-row": lambda rows, cols: (2 * cols, 1),
    "every-other-column": lambda rows, cols: (2 * cols, 2),
    "transposed": lambda rows, cols: (1, rows),
    "expanded": lambda rows, cols: (0, 1),
}

each_shape = pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: str(np.prod(shape)))
each_dim = pytest.mark.parametrize("dim", [0, 1], ids="dim{}".format)


def pytest_generate_tests(metafunc):
    metafunc.parametrize("device", devices.present(metafunc.config.option.optimcheck_device))


@pytest.fixture(autouse=True, params=[1, 2], ids="threads{}".format)
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


class Twins(NamedTuple):
    """The same bits in both libraries. NumPy has no bfloat16, and holds those as int16."""

    array: np.ndarray
    tensor: torch.Tensor

    def both(self, function):
        return Twins(function(self.array), function(self.tensor))


def dtypes_on(device):
    return INTEGERS + device_type(device).dtypes


@cache
def noise(dtype, device):
    """Random bits, so that among the floats are subnormals and NaNs with payloads."""
    kind = np.dtype("int16" if dtype == "bfloat16" else dtype)
    array = np.frombuffer(np.random.default_rng(0).bytes(2**17 * kind.itemsize), "uint8")
    array = (array & 1 if dtype == "bool" else array).view(kind)
    return Twins(array, torch.tensor(array).view(getattr(torch, dtype)).to(device))


def block(source, shape, offset=0):
    return source.both(lambda flat: flat[offset : offset + int(np.prod(shape))].reshape(shape))


def strided(source, shape, strides, offset):
    in_bytes = [stride * source.array.itemsize for stride in strides]
    return Twins(
        np.lib.stride_tricks.as_strided(source.array[offset:], shape, in_bytes),
        source.tensor.as_strided(shape, strides, offset),
    )


def thirds(shape, dim):
    """Three unequal shapes that join into this one."""
    lengths = (1, shape[dim] // 2, shape[dim] - 1 - shape[dim] // 2)
    return [(*shape[:dim], length, *shape[dim + 1 :]) for length in lengths]


def blocks(source, shapes):
    return [block(source, shape, offset=1 + 11 * i) for i, shape in enumerate(shapes)]


def assert_same_bits(tensor, expected, what):
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.view(torch.int16)
    got = tensor.numpy(force=True)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype), what
    got_bytes, expected_bytes = (np.frombuffer(x.tobytes(), "uint8") for x in (got, expected))
    wrong = np.flatnonzero(got_bytes != expected_bytes) // got.itemsize
    assert not wrong.size, f"{what}: the bits differ, first in flat element {wrong[0]}"


def assert_cat_conforms(inputs, dim, **kwargs):
    arrays, tensors = zip(*inputs, strict=True)
    result = torch.cat(tensors, dim, **kwargs)
    what = f"{tensors[0].dtype} on dim {dim}, strides {[tensor.stride() for tensor in tensors]}"
    assert (result.dtype, result.device) == (tensors[0].dtype, tensors[0].device), what
    assert_same_bits(result, np.concatenate(arrays, dim), what)
    return result


@each_shape
@each_dim
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, dim, shape, device):
    # One input in another layout must be enough to leave the fast path.
    for dtype, chosen in product(dtypes_on(device), [(1,), (2,), (0, 1, 2)]):
        source = noise(dtype, device)
        inputs = blocks(source, thirds(shape, dim))
        for i in chosen:
            part = inputs[i].array.shape
            inputs[i] = strided(source, part, LAYOUTS[layout](*part), offset=3 + 5 * i)
        assert_cat_conforms(inputs, dim)


@each_shape
def test_vectors(shape, device):
    for dtype in dtypes_on(device):
        inputs = blocks(noise(dtype, device), thirds((int(np.prod(shape)),), 0))
        assert_cat_conforms(inputs, 0)
        assert_cat_conforms([part.both(lambda x: x[::2]) for part in inputs], 0)


@pytest.mark.parametrize("count", [1, 300])  # a CUDA kernel takes up to 128 inputs at a time
def test_one_input_or_many_give_a_copy(count, device):
    source = noise("float32", device)
    result = assert_cat_conforms(blocks(source, [(i % 5 + 1, 3) for i in range(count)]), 0)
    assert result.untyped_storage().data_ptr() != source.tensor.untyped_storage().data_ptr()


def test_channels_last(device):
    for dtype, dim in product(dtypes_on(device), range(-4, 4)):
        source = noise(dtype, device)
        inputs = [strided(source, (2, 3, 4, 5), (60, 1, 15, 3), offset) for offset in (1, 200)]
        assert inputs[0].tensor.is_contiguous(memory_format=torch.channels_last)
        assert_cat_conforms(inputs, dim)


@each_dim
def test_empty_inputs(dim, device):
    for dtype, lengths in product(dtypes_on(device), product([0, 2], repeat=3)):
        for width in (0, 3):
            shapes = [(width, n) if dim else (n, width) for n in lengths]
            assert_cat_conforms(blocks(noise(dtype, device), shapes), dim)


@each_dim
def test_unlike_numpy_it_passes_over_shape_0_beside_matrices(dim, device):
    for dtype, position in product(dtypes_on(device), range(3)):
        arrays, tensors = map(list, zip(*blocks(noise(dtype, device), [(2, 3)] * 2), strict=True))
        tensors.insert(position, tensors[0].new_empty(0))
        assert_same_bits(torch.cat(tensors, dim), np.concatenate(arrays, dim), dtype)


@pytest.mark.parametrize("shapes", [[(2, 3), (2, 4)], [(2, 3), (3,)], [(2, 3), (0, 4)], [(), ()]])
def test_shapes_that_numpy_refuses_are_refused(shapes, device):
    arrays, tensors = zip(*blocks(noise("float32", device), shapes), strict=True)
    with pytest.raises(ValueError):
        np.concatenate(arrays)
    with pytest.raises((RuntimeError, ValueError)):
        torch.cat(tensors)


@each_shape
@each_dim
def test_conjugate_and_negative_views(dim, shape, device):
    dtypes = [dtype for dtype in dtypes_on(device) if dtype.startswith("complex")]
    if not dtypes:
        pytest.skip(f"{device} has no complex dtypes")
    for dtype, chosen in product(dtypes, [(0,), (2,), (0, 1, 2)]):
        inputs = blocks(noise(dtype, device), thirds(shape, dim))
        for i in chosen:
            inputs[i] = inputs[i].both(lambda z: z.conj())
            assert inputs[i].tensor.is_conj() and inputs[i].tensor.imag.is_neg()
        assert_cat_conforms(inputs, dim)
        assert_cat_conforms([part.both(lambda z: z.imag) for part in inputs], dim)


@each_shape
@each_dim
def test_type_promotion_is_torchs_own(dim, shape, device):
    promotions = [
        ("bool", "int8", "int8"),
        ("uint8", "int8", "int16"),
        ("int32", "float32", "float32"),  # of one width, yet bytes will not do. NumPy: float64
        ("int64", "float16", "float16"),  # NumPy: float64
        ("float16", "bfloat16", "float32"),
        ("float32", "float64", "float64"),
        ("float64", "complex64", "complex128"),
    ]
    rng = np.random.default_rng(0)
    for *pair, promoted in promotions:
        if not {*pair, promoted} <= set(dtypes_on(device)):
            continue
        for a, b in (pair, pair[::-1]):
            arrays, tensors = [], []
            for part, dtype in zip(thirds(shape, dim), (a, a, b), strict=True):
                arrays.append(
                    rng.integers(2 if dtype == "bool" else 128, size=part)
                )  # exact in all
                tensors.append(torch.tensor(arrays[-1]).to(device, getattr(torch, dtype)))
            expected = np.concatenate(arrays, dim).astype(promoted)
            assert_same_bits(torch.cat(tensors, dim), expected, f"{a} with {b}")


@each_shape
@each_dim
@pytest.mark.parametrize("out_first", [True, False], ids=["before", "after"])
def test_out_in_the_inputs_storage_changes_nothing_else(out_first, dim, shape, device):
    size = int(np.prod(shape))
    for dtype in dtypes_on(device):
        original = block(noise(dtype, device), (2 * size + 2,))
        buffer = Twins(original.array.copy(), original.tensor.clone())
        # The inputs and the result touch, and an element at each end belongs to neither.
        out_at, offset = (1, 1 + size) if out_first else (1 + size, 1)
        out, inputs = block(buffer, shape, out_at), []
        for part in thirds(shape, dim):
            inputs.append(block(buffer, part, offset))
            offset += inputs[-1].array.size

        assert assert_cat_conforms(inputs, dim, out=out.tensor) is out.tensor
        np.concatenate([part.array for part in inputs], dim, out=out.array)
        assert_same_bits(buffer.tensor, buffer.array, f"{dtype}, the whole storage")


@each_shape
@each_dim
def test_out_that_is_transposed_or_empty(dim, shape, device):
    for dtype in dtypes_on(device):
        source = noise(dtype, device)
        for out in (source.tensor.new_zeros(shape[::-1]).T, source.tensor.new_empty(0)):
            assert assert_cat_conforms(blocks(source, thirds(shape, dim)), dim, out=out) is out


@pytest.mark.parametrize("start", [1, 8, 10, 15], ids="out-from{}".format)
def test_out_that_overlaps_an_input_is_refused(start, device):
    buffer = torch.arange(24.0, device=device)
    with pytest.raises(RuntimeError, match=r"single memory location|overlap"):
        torch.cat([buffer[8:12], buffer[12:16]], out=buffer[start : start + 8])
    assert buffer.tolist() == list(range(24))


@each_shape
@each_dim
def test_backward_splits_the_gradient(dim, shape, device):
    for dtype in device_type(device).dtypes:
        source, parts = noise(dtype, device), thirds(shape, dim)
        leaves = [source.tensor.new_zeros(part, requires_grad=True) for part in parts]
        leaves[1] = source.tensor.new_zeros(parts[1][::-1]).T.requires_grad_()
        upstream = block(source, shape)
        torch.cat(leaves, dim).backward(upstream.tensor)

        cuts = np.cumsum([part[dim] for part in parts[:-1]])
        for leaf, expected in zip(leaves, np.split(upstream.array, cuts, dim), strict=True):
            assert_same_bits(leaf.grad, expected, dtype)


def test_backward_sums_over_repeats_and_restores_dtypes_and_shape_0(device):
    twice = torch.zeros(1, 2, device=device, requires_grad=True)
    half = torch.zeros(1, 2, device=device, dtype=torch.float16, requires_grad=True)
    empty = torch.zeros(0, device=device, requires_grad=True)
    upstream = np.arange(6, dtype="float32").reshape(3, 2)
    torch.cat([twice, empty, half, twice]).backward(torch.tensor(upstream, device=device))
    assert_same_bits(twice.grad, upstream[:1] + upstream[2:], "used twice")
    assert_same_bits(half.grad, upstream[1:2].astype("float16"), "promoted")
    assert_same_bits(empty.grad, np.zeros(0, "float32"), "shape (0,)")


@pytest.mark.parametrize("layout", [layout for layout in LAYOUTS if layout != "contiguous"])
def test_a_stand_in_that_copies_the_bytes_of_any_input_is_caught(layout, device, monkeypatch):
    cat = torch.cat

    def careless_cat(tensors, dim):
        return cat([x.as_strided((x.numel(),), (1,)).view(x.shape) for x in tensors], dim)

    monkeypatch.setattr(torch, "cat", careless_cat)
    test_layouts("contiguous", 0, SHAPES[0], device)
    with pytest.raises(AssertionError, match="the bits differ"):
        test_layouts(layout, 0, SHAPES[0], device)
