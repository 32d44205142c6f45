import pytest

from optimcheck.reports import plot


def plotted(*rows):
    names = ("step", "got", "expected", "allowed")
    history = [dict(zip(names, (n, *row), strict=True)) for n, row in enumerate(rows, 1)]
    return plot.plot_of(history)


def test_values_lie_on_a_logarithmic_axis():
    (first, second), ticks, _ = plotted((1e-6, 0, 1e-4), (0, 1e-2, 10**-4.5))
    assert list(ticks) == ["0", "1e-6", "1e-5", "1e-4", "1e-3", "1e-2", "nan, inf"]
    assert (first.error_y, first.allowed_y) == (ticks["1e-6"], ticks["1e-4"])
    assert second.error_y == ticks["1e-2"] < ticks["1e-6"]
    assert second.allowed_y == pytest.approx((ticks["1e-4"] + ticks["1e-5"]) / 2, abs=0.1)
    assert plot.LEFT < first.x < second.x < plot.RIGHT


@pytest.mark.parametrize(
    ("row", "error", "allowed", "wrong"),
    [
        ((3, 3, 0), "0", "0", False),
        ((4, 3, 0), "1e0", "0", True),
        ((4, 3, 1), "1e0", "1e0", False),
        (("nan", 3, "inf"), "nan, inf", "nan, inf", True),
        (("-inf", 3, 1), "nan, inf", "1e0", True),
        (("inf", "inf", "nan"), "0", "nan, inf", False),
        (("nan", "nan", 0), "0", "0", False),
    ],
)
def test_zero_and_values_that_are_not_finite(row, error, allowed, wrong):
    (point,), ticks, _ = plotted(row)
    assert (point.error_y, point.allowed_y) == (ticks[error], ticks[allowed])
    assert point.step.wrong == wrong


def test_the_whole_range_of_float64_fits():
    (point,), ticks, _ = plotted((1.7e308, 0, 5e-324))
    assert len(ticks) <= plot.MOST_TICKS + 2
    assert plot.HIGHEST <= point.error_y < point.allowed_y <= plot.LOWEST
