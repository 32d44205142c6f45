"""An array that holds several runs of a computation: one exact, the rest rounded at random.

Worst-case bounds explode in an iteration. The spread of such runs does not.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..core.formats import FORMATS, Format
from .precision import Precision

#: A spread is the farthest that one of this many runs strays from the exact one.
RUNS_IN_A_SAMPLE = 8
#: Where one rounding dominates, a single sample can be several times too narrow by chance.
SAMPLES = 4
SPREADS_ALLOWED = 4
#: LAPACK ends its iterations once what is left is below about so many roundings.
LAPACK_UNITS = 10

_RUNS = 1 + SAMPLES * RUNS_IN_A_SAMPLE
_EXACT = {
    np.negative, np.absolute, np.sign, np.maximum, np.minimum, np.max, np.min, np.clip, np.where,
    np.zeros_like, np.ones_like, np.reshape, np.ravel, np.transpose, np.concatenate, np.stack,
    np.copy, np.moveaxis, np.take,
}  # fmt: skip
#: For each, the axes along which its results may change sign together; `None` where one cannot.
_DECOMPOSITIONS: dict[Any, tuple[int | None, ...]] = {
    np.linalg.eigh: (None, -1),
    np.linalg.qr: (-1, -2),
    np.linalg.svd: (-1, None, -2),
}
_COMPARISONS = {np.greater, np.greater_equal, np.less, np.less_equal, np.equal, np.not_equal}
_REDUCTIONS = {np.sum, np.mean, np.max, np.min}


class Jittering:
    """The arithmetic in which a reference runs to give spreads."""

    def __init__(
        self, precision: Precision, rng: np.random.Generator, exact_ties: bool = False
    ) -> None:
        self.format = precision.storage or precision.compute
        self.scalars = precision.scalars
        self.product_unit = precision.product_unit
        self.rng = rng
        #: The inputs were made so that sides which are equal here are equal in the optimizer too.
        self.exact_ties = exact_ties
        #: False after an `if` that rounding could have turned. All runs take the exact one's way.
        self.sure = True

    def tensor(self, values: Any) -> "Jittered":
        return Jittered(np.broadcast_to(values, (_RUNS, *np.shape(values))), self.format, self)

    def option(self, value: float) -> Any:
        """An option held in less precision than the tensors passes that on to what it meets."""
        if self.scalars is None or self.scalars.unit <= self.format.unit:
            return value
        return self.rounded(np.full(_RUNS, value), self.scalars)

    def initial(self, value: Any) -> Any:
        return value

    def stored(self, result: Any) -> Any:
        if isinstance(result, float):
            result = self.tensor(result)
        return self.rounded(result.runs, self.format) if isinstance(result, Jittered) else result

    def rounded(self, runs: Any, number_format: Format) -> "Jittered":
        # The noise is relative, so that no run of a square turns negative.
        size = np.where(runs[0] == 0, np.inf, abs(runs[0]))
        ulp = 2 * np.maximum(number_format.unit, np.minimum(1, number_format.tiny / size))
        draws = self.rng.random(runs.shape, np.float32)
        draws[0] = 0.5
        draws -= 0.5
        noise = draws * np.asarray(ulp)[None]
        noise *= runs
        noise += runs
        return Jittered(noise, number_format, self)


class Jittered(NDArrayOperatorsMixin):
    __slots__ = ("arithmetic", "format", "runs")

    def __init__(self, runs: Any, number_format: Format, arithmetic: Jittering) -> None:
        self.runs, self.format, self.arithmetic = runs, number_format, arithmetic

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.runs.shape[1:])

    @property
    def ndim(self) -> int:
        return int(self.runs.ndim - 1)

    @property
    def size(self) -> int:
        return int(self.runs.size // _RUNS)

    @property
    def T(self) -> "Jittered":
        return self.like(self.runs.transpose(0, *range(self.ndim, 0, -1)))

    def like(self, runs: Any) -> "Jittered":
        return Jittered(runs, self.format, self.arithmetic)

    def computed_in(self, dtype: str) -> "Jittered":
        coarser = max(self.format, FORMATS[dtype], key=lambda number_format: number_format.unit)
        return self.arithmetic.rounded(self.runs, coarser)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        kwargs.pop("out", None)  # a reference is pure, so `x += y` may make a new array
        if method != "__call__" or kwargs:
            return self._run_by_run(getattr(ufunc, method), inputs, kwargs)
        if self.arithmetic.product_unit and _is_a_matrix_product(ufunc, inputs):
            inputs = tuple(map(self._cut_short, inputs))
        if ufunc is np.matmul:
            return self._product(*inputs)
        ndim = max([getattr(x, "ndim", 0) for x in inputs])
        aligned = [x._broadcastable(ndim) if isinstance(x, Jittered) else x for x in inputs]
        if ufunc in _COMPARISONS and not ndim:
            gaps = aligned[0] - aligned[1]
            exact = gaps[0]
            close = abs(exact) < SPREADS_ALLOWED * _spread(gaps)
            if close and (exact or not self.arithmetic.exact_ties):
                self.arithmetic.sure = False
            return bool(ufunc(exact, 0))
        return self._result(ufunc, ufunc(*aligned), inputs)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if func in _REDUCTIONS and len(args) == 1 and not kwargs:
            return self._result(func, func(self.runs.reshape(_RUNS, -1), axis=1), args)
        if func in (np.shape, np.ndim, np.size):
            return getattr(self, func.__name__)
        if func in _DECOMPOSITIONS and self.size:
            return self._decomposed(func, args[1:], kwargs)
        return self._run_by_run(func, args, kwargs)

    def _decomposed(self, func: Any, args: Any, kwargs: Any) -> Any:
        """A decomposition is exact for a nearby matrix, and the sign of each vector is free."""
        rng, count = self.arithmetic.rng, min(self.shape[-2:])
        # Nearby by the norm of the matrix, or for QR by that of each column.
        axes = -2 if func is np.linalg.qr else (-2, -1)
        size = np.sqrt(np.mean(self.runs**2, axis=axes, keepdims=True) * count)
        noise = rng.uniform(-1, 1, self.runs.shape) * LAPACK_UNITS * self.format.unit * size
        noise[0] = 0
        # LAPACK raises on what is not finite, where a step would only pass it on.
        nearby = self.like(np.nan_to_num(self.runs + noise, posinf=0, neginf=0))
        parts = self._run_by_run(func, (nearby, *args), kwargs)
        if not isinstance(parts, tuple):
            return parts
        signs = rng.choice([-1, 1], (_RUNS, max(self.shape[-2:])))
        signs[0] = 1

        def flipped(part: Jittered, axis: int) -> Jittered:
            shape = [_RUNS, *[1] * part.ndim]
            shape[axis] = part.shape[axis]
            return part.like(part.runs * signs[:, : shape[axis]].reshape(shape))

        pairs = zip(parts, _DECOMPOSITIONS[func], strict=True)
        return tuple(flipped(part, axis) if axis else part for part, axis in pairs)

    def _cut_short(self, x: Any) -> Any:
        """An input of a matrix product, with no more bits than the product keeps."""
        if not isinstance(x, Jittered):
            return x
        short = replace(x.format, unit=max(x.format.unit, self.arithmetic.product_unit))
        return x.like(self.arithmetic.rounded(x.runs, short).runs)

    def _broadcastable(self, ndim: int) -> Any:
        return self.runs[(slice(None), *[None] * (ndim + 1 - self.runs.ndim))]

    def _product(self, a: Any, b: Any) -> Any:
        if not (isinstance(a, Jittered) and isinstance(b, Jittered) and 1 <= a.ndim == b.ndim):
            return self._run_by_run(np.matmul, (a, b), {})
        # Terms that cancel each leave their own error. torch sums in float32 or better.
        summing = a.format if a.format.unit < FORMATS["float32"].unit else FORMATS["float32"]
        left = self.arithmetic.rounded(a.runs, summing).runs
        return self._result(
            np.matmul, left @ b.runs if a.ndim > 1 else (left * b.runs).sum(1), (a, b)
        )

    def _run_by_run(self, func: Any, args: Any, kwargs: Any) -> Any:
        results = [func(*_of_run(args, run), **kwargs) for run in range(_RUNS)]
        if isinstance(results[0], tuple):
            return tuple(
                self._result(func, np.array(part), args) for part in zip(*results, strict=True)
            )
        return self._result(func, np.array(results), args)

    def _result(self, func: Any, runs: Any, operands: Any) -> "Jittered":
        number_format = self.format
        for x in operands:
            if isinstance(x, Jittered) and x.format.unit > number_format.unit:
                number_format = x.format
        if func in _EXACT or runs.dtype.kind != "f":
            return Jittered(runs, number_format, self.arithmetic)
        return self.arithmetic.rounded(runs, number_format)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not callable(method := getattr(np.ndarray, name, None)):
            raise AttributeError(name)
        return lambda *args, **kwargs: self._run_by_run(method, (self, *args), kwargs)

    def __getitem__(self, index: Any) -> "Jittered":
        return self.like(np.array([self.runs[run][_of_run(index, run)] for run in range(_RUNS)]))

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["Jittered"]:
        return (self[index] for index in range(self.shape[0]))

    def __bool__(self) -> bool:
        return bool(self != 0)


def _is_a_matrix_product(ufunc: Any, inputs: Any) -> bool:
    """Whether torch may write it with @, as it may an outer product."""
    shapes = [np.shape(x) for x in inputs]
    return ufunc is np.matmul or (
        ufunc is np.multiply and np.broadcast_shapes(*shapes) not in shapes
    )


def _of_run(x: Any, run: int) -> Any:
    if isinstance(x, list | tuple):
        return type(x)(_of_run(item, run) for item in x)
    return x.runs[run, ...] if isinstance(x, Jittered) else x


def _spread(runs: Any) -> Any:
    strays = abs(runs[1:] - runs[0]).reshape(SAMPLES, RUNS_IN_A_SAMPLE, *runs.shape[1:])
    return strays.max(axis=1).sum(axis=0) / SAMPLES


def value_and_allowance(x: Any, unit: float) -> tuple[Any, Any]:
    """The exact run of a result, and a few times how far the others stray from it.

    A few runs can be lucky in one element, so none is held to less than the tensor's typical
    spread, or than one rounding of its own.
    """
    runs = np.asarray(
        x.runs if isinstance(x, Jittered) else [_of_run(x, run) for run in range(_RUNS)], np.float64
    )
    exact = runs[0, ...].copy()  # a view would keep all the runs
    if isinstance(x, int) or not exact.size:
        return exact, 0.0
    spread = _spread(runs)
    return exact, SPREADS_ALLOWED * np.maximum(spread, np.maximum(spread.mean(), unit * abs(exact)))
