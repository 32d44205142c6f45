"""An array that carries a bound on its rounding error through each NumPy operation.

The value is exact, to float64. The bound says how far from it a computation in the subject's
dtype can be. An operation that has no rule here raises `Untracked`; it never drops the bound.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..core.formats import FORMATS, Format, rounded
from .precision import Precision


class Untracked(TypeError):
    pass


@dataclass(frozen=True, eq=False)
class Rounding:
    """How results are rounded: those of tensors, or those of scalars."""

    format: Format
    of_tensors: bool
    shared_errors_only: bool = False
    #: The relative error of each input of a matrix product.
    product_unit: float = 0

    def __call__(self, value: Any, error: Any, times: float = 1) -> "Bounded":
        """The result of an operation whose operands' errors add up to `error`."""
        unit, tiny, largest = self.format.unit, self.format.tiny, self.format.largest
        size = abs(value) + error
        if type(size) is not np.ndarray:
            error = error + times * unit * size + min(size, tiny) if size <= largest else math.inf
        elif not self.shared_errors_only:
            # In place, and with argmax for max: this is the hottest code of the harness.
            carried, error = error, times * unit * size
            error += carried
            if size.size and not size.item(size.argmax()) <= largest:
                error[~(size <= largest)] = np.inf
                size = np.nan_to_num(size)
            error += np.minimum(size, tiny, out=size)
        return Bounded(value, error, self)

    def operand(self, x: Any) -> "Bounded":
        """`x` as an operand. A constant, or a scalar that meets a tensor, is rounded first."""
        if isinstance(x, Bounded):
            return x if x.rounding.of_tensors == self.of_tensors else self(x.value, x.error)
        if isinstance(x, Maybe):
            return Bounded(x.value * 1.0, x.unsure * 1.0, self)
        if not isinstance(x, float | int) and np.ndim(x):
            return self(np.asarray(x, np.float64), 0.0)
        return _constant(self, x) if type(x) in (float, int) and x else self._number(x)

    def _number(self, x: float) -> "Bounded":
        exact = math.frexp(x)[0] in (0, 0.5, -0.5) and (not x or abs(x) >= self.format.tiny)
        return Bounded(np.float64(x), 0.0, self) if exact else self(np.float64(x), 0.0)


# The same few constants meet the same few roundings all through a run.
_constant = lru_cache(maxsize=1024)(Rounding._number)
_rounding = lru_cache(Rounding)


class Bounding:
    """The arithmetic in which a reference runs to give bounds."""

    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        self.tensors = _rounding(
            precision.compute, True, precision.shared_errors_only, precision.product_unit
        )
        self.scalars = _rounding(precision.scalars or FORMATS["float64"], False)

    def tensor(self, values: Any) -> "Bounded":
        return Bounded(values, 0.0, self.tensors)

    def option(self, value: float) -> Any:
        return self.scalars.operand(value) if self.precision.scalars else value

    def initial(self, value: Any) -> Any:
        """Initial state is stored, and so rounded, whether it is a number or a bounded option."""
        if self.precision.storage and isinstance(value, float | Bounded):
            return self.stored(self.tensors.operand(value))
        return value

    def stored(self, result: Any) -> "Bounded":
        if not isinstance(result, Bounded):
            return self.scalars.operand(result)
        if not result.rounding.of_tensors:
            return result
        value, error, storage = result.value, result.error, self.precision.storage
        if storage:
            error = _rounding(storage, True)(value, error).error
        # No code can store what the dtype cannot hold: infinity is then the right answer.
        if np.count_nonzero(beyond := abs(value) > (storage or self.precision.compute).largest):
            value = np.where(beyond, np.copysign(np.inf, value), value)
        return Bounded(value, error, self.tensors)


class _Tracked(NDArrayOperatorsMixin):
    __slots__ = ()
    rounding: Rounding

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        rule = _UFUNCS.get(ufunc)
        # NumPy asks for `out` on `x += y`. A reference is pure, so a new array serves.
        if rule is None or method != "__call__" or kwargs.keys() - {"out"}:
            raise Untracked(f"np.{ufunc.__name__} has no error bound")
        return rule(*_operands(inputs))

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if func not in _FUNCTIONS:
            raise Untracked(f"np.{func.__name__} has no error bound")
        return _FUNCTIONS[func](*args, **kwargs)

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise Untracked("a plain array would lose the error bound")


class Maybe(_Tracked):
    """The result of a comparison, and where rounding could have turned it."""

    __slots__ = ("rounding", "unsure", "value")

    def __init__(self, value: Any, unsure: Any, rounding: Rounding) -> None:
        self.value, self.unsure, self.rounding = value, unsure, rounding

    def __bool__(self) -> bool:
        if self.rounding.of_tensors or self.unsure:
            raise Untracked(
                "an `if`, `min` or `max` on data has no error bound; use np.where or np.minimum"
            )
        return bool(self.value)


class Bounded(_Tracked):
    __slots__ = ("error", "rounding", "value")

    def __init__(self, value: Any, error: Any, rounding: Rounding) -> None:
        self.value, self.error, self.rounding = value, error, rounding

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(np.shape(self.value))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __getattr__(self, name: str) -> Any:
        if hasattr(np.ndarray, name) and not name.startswith("_"):
            raise Untracked(f".{name} has no error bound")
        raise AttributeError(name)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        raise Untracked("indexing has no error bound")

    def copy(self) -> "Bounded":
        return self  # nothing changes one in place

    def computed_in(self, dtype: str) -> "Bounded":
        raise Untracked("a change of precision has no error bound")

    def averaged_into(self, average: Any, beta: Any) -> "Bounded":
        """`reference_impls.ema`, as two products or as a `lerp` from the nearer end."""
        rounding = self.rounding
        old = rounding.operand(average)
        beta, beta_error = (beta.value, beta.error) if isinstance(beta, Bounded) else (beta, 0.0)
        kept, added = abs(beta), abs(1 - beta)
        old_size, new_size = abs(old.value) + old.error, abs(self.value) + self.error
        # A lerp applies the weight's own error to both ends.
        weight_error = beta_error + _error_of(1 - beta, rounding.format.name)
        error = kept * old.error + added * self.error + weight_error * (old_size + new_size)
        terms = kept * old_size + added * new_size
        error = error + rounding.format.unit * terms * (1 if rounding.shared_errors_only else 2)
        return rounding(
            beta * old.value + (1 - beta) * self.value,
            error + np.minimum(terms, rounding.format.tiny),
        )


@lru_cache
def _error_of(number: float, dtype: str) -> float:
    return abs(float(rounded(number, dtype)) - number)


def _operands(inputs: tuple[Any, ...]) -> list[Bounded]:
    roundings = [x.rounding for x in inputs if isinstance(x, _Tracked)]
    rounding = next((r for r in roundings if r.of_tensors), roundings[0])
    return [rounding.operand(x) for x in inputs]


def _shortcut(name: str, rule: Callable[[Bounded, Bounded], Bounded]) -> None:
    """The commonest operators go to their rules directly: NumPy's dispatch costs as much again."""

    def forward(a: Bounded, b: Any) -> Bounded:
        if isinstance(b, _Tracked) and b.rounding.of_tensors and not a.rounding.of_tensors:
            return rule(*_operands((a, b)))
        return rule(a, a.rounding.operand(b))

    def reflected(b: Bounded, a: Any) -> Bounded:
        return rule(*_operands((a, b))) if isinstance(a, Maybe) else rule(b.rounding.operand(a), b)

    setattr(Bounded, f"__{name}__", forward)
    setattr(Bounded, f"__r{name}__", reflected)


def _add(a: Bounded, b: Bounded) -> Bounded:
    return a.rounding(a.value + b.value, a.error + b.error)


def _subtract(a: Bounded, b: Bounded) -> Bounded:
    return a.rounding(a.value - b.value, a.error + b.error)


def _multiply(a: Bounded, b: Bounded) -> Bounded:
    error = abs(a.value) * b.error + (abs(b.value) + b.error) * a.error
    value, unit = a.value * b.value, a.rounding.product_unit
    if unit and np.size(value) > max(a.size, b.size):  # an outer product, which torch writes as @
        error = error + (2 * unit + unit**2) * (abs(value) + error)
    return a.rounding(value, error)


def _divide(a: Bounded, b: Bounded) -> Bounded:
    quotient = a.value / b.value
    # Nothing over anything is nothing, so the smallest divisor is never quite 0.
    least_divisor = np.maximum(abs(b.value) - b.error, FORMATS["float64"].tiny)
    return a.rounding(quotient, (a.error + abs(quotient) * b.error) / least_divisor)


def _sqrt(a: Bounded) -> Bounded:
    root = np.sqrt(a.value)
    lowest = np.sqrt(np.maximum(a.value - a.error, 0))
    # A vectorised root is good to one ulp. Half precision takes it in float32, and rounds that.
    times = 2 if a.rounding.format.unit <= FORMATS["float32"].unit else 1
    return a.rounding(root, np.fmin(a.error / (root + lowest), np.sqrt(a.error)), times)


def _power(a: Bounded, b: Bounded) -> Bounded:
    value = a.value**b.value
    size = abs(a.value)
    relative = abs(b.value) * a.error / np.maximum(size - a.error, 0) + abs(np.log(size)) * b.error
    error = np.where(size + a.error == 0, 0, abs(value) * np.expm1(relative))
    return a.rounding(value, error[()], times=2)  # pow is good to one ulp, not half of one


def _monotonic(function: Any) -> Callable[[Bounded], Bounded]:
    """The rule for a function such as exp, which a library computes to within two ulps."""

    def rule(a: Bounded) -> Bounded:
        value = function(a.value)
        ends = (abs(function(a.value + sign * a.error) - value) for sign in (1, -1))
        return a.rounding(value, np.nan_to_num(np.maximum(*ends), nan=np.inf)[()], times=4)

    return rule


def _largest(a: Bounded, axis: Any = None, keepdims: Any = False) -> Bounded:
    errors = np.broadcast_to(a.error, a.shape)
    value, error = (np.max(x, axis, keepdims=keepdims) for x in (a.value, errors))
    return Bounded(value, error, a.rounding)


def _rearranged(function: Any) -> Callable[..., Bounded]:
    def rule(a: Bounded, *arguments: Any) -> Bounded:
        errors = np.broadcast_to(a.error, a.shape)
        return Bounded(function(a.value, *arguments), function(errors, *arguments), a.rounding)

    return rule


def _maximum(a: Bounded, b: Bounded) -> Bounded:
    gap = a.value - b.value
    error = np.maximum(a.error + np.minimum(gap, 0), b.error - np.maximum(gap, 0))
    return Bounded(np.maximum(a.value, b.value), error, a.rounding)


def _minimum(a: Bounded, b: Bounded) -> Bounded:
    return _negative(_maximum(_negative(a), _negative(b)))


def _negative(a: Bounded) -> Bounded:
    return Bounded(-a.value, a.error, a.rounding)


def _too_close(gap: Any, error: Any) -> Any:
    return np.logical_not((abs(gap) > error) | (error == 0))


def _comparison(compare: Any) -> Callable[[Bounded, Bounded], Maybe]:
    def rule(a: Bounded, b: Bounded) -> Maybe:
        error = a.error + b.error
        if not a.rounding.of_tensors:
            # A branch on options and step counts is the same for all data. Losing digits on
            # the way to it is a fault; only operands that are themselves close are excused.
            error = min(error, 4 * a.rounding.format.unit * (abs(a.value) + abs(b.value)))
        return Maybe(compare(a.value, b.value), _too_close(a.value - b.value, error), a.rounding)

    return rule


def _where(condition: Any, *sides: Any) -> Bounded:
    """A condition that rounding could have turned admits both sides."""
    chosen, unsure = condition, False
    if isinstance(condition, Maybe):
        chosen, unsure = condition.value, condition.unsure
        sides = (*sides, condition)  # it may be the only tensor among the operands
    a, b = _operands(sides)[:2]
    error = np.where(chosen, a.error, b.error)
    if np.any(unsure):
        error = np.where(unsure, abs(a.value - b.value) + np.maximum(a.error, b.error), error)
    return Bounded(np.where(chosen, a.value, b.value), error, a.rounding)


def _mean(a: Bounded, axis: Any = None, keepdims: Any = False) -> Bounded:
    def mean(x: Any) -> Any:
        return np.add.reduce(x, axis=axis, keepdims=keepdims) / count

    count = a.size if axis is None else math.prod(np.atleast_1d(np.take(a.shape, axis)))
    # torch accumulates in float32 or better. Of many roundings, not all go the same way
    # (Higham and Mary, "A new approach to probabilistic rounding error analysis", 2019).
    unit = min(a.rounding.format.unit, FORMATS["float32"].unit)
    growth = unit * min(count, 4 * math.sqrt(count))
    return a.rounding(mean(a.value), mean(a.error + growth * abs(a.value)), times=2)


def _sum(a: Bounded, axis: Any = None, keepdims: bool = False) -> Bounded:
    mean = _mean(a, axis, keepdims)
    count = a.size // max(1, mean.size)
    return a.rounding(mean.value * count, mean.error * count, times=0)


def _norm(a: Bounded, *, axis: Any = None, keepdims: bool = False) -> Bounded:
    return _sqrt(_sum(_multiply(a, a), axis, keepdims))


_COMPARISONS = (np.greater, np.greater_equal, np.less, np.less_equal, np.equal, np.not_equal)
_UFUNCS: dict[Any, Callable[..., Any]] = {
    np.add: _add,
    np.subtract: _subtract,
    np.multiply: _multiply,
    np.divide: _divide,
    np.square: lambda a: _multiply(a, a),
    np.sqrt: _sqrt,
    np.power: _power,
    np.maximum: _maximum,
    np.minimum: _minimum,
    np.negative: _negative,
    np.absolute: lambda a: Bounded(abs(a.value), a.error, a.rounding),
    np.sign: lambda a: Bounded(np.sign(a.value), 2.0 * _too_close(a.value, a.error), a.rounding),
    **{f: _monotonic(f) for f in (np.exp, np.log, np.log1p, np.tanh, np.arctan)},
    **{compare: _comparison(compare) for compare in _COMPARISONS},
}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.copy: Bounded.copy,
    np.clip: lambda a, low, high: np.minimum(np.maximum(a, low), high),
    np.mean: _mean,
    np.max: _largest,
    np.reshape: _rearranged(np.reshape),
    np.sum: _sum,
    np.linalg.norm: _norm,
    np.zeros_like: lambda a: Bounded(np.zeros(a.shape), 0.0, a.rounding),
    np.ones_like: lambda a: Bounded(np.ones(a.shape), 0.0, a.rounding),
    np.full_like: lambda a, fill: np.zeros_like(a) + fill,
    np.ndim: lambda a: a.ndim,
    np.shape: lambda a: a.shape,
    np.size: lambda a: a.size,
}
for _name, _rule in {"add": _add, "sub": _subtract, "mul": _multiply, "truediv": _divide}.items():
    _shortcut(_name, _rule)
