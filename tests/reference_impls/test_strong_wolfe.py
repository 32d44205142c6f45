import numpy as np
import pytest
from pytest import approx

from reference_impls.strong_wolfe import strong_wolfe


def parabola(minimum):
    return lambda x: ((x - minimum) ** 2, 2 * (x - minimum))


def search(function, length, retries=25):
    """Search to the right of 0. Gives the length found, and those that were tried."""
    tried = []

    def objective(x):
        tried.append(x[0])
        loss, slope = function(x[0])
        return loss, np.array([slope])

    loss, slope = function(0)
    found, loss, grad = strong_wolfe(
        objective, np.zeros(1), np.ones(1), length, loss, np.array([slope]), retries
    )
    assert (loss, *grad) == function(found)
    return found, tried


@pytest.mark.parametrize("length", [0.11, 1, 1.89])
def test_a_length_with_at_most_nine_tenths_of_the_first_slope_is_kept(length):
    assert search(parabola(1), length) == (length, [length])


@pytest.mark.parametrize("length", [1.91, 5])
def test_interpolation_finds_a_parabolas_minimum_from_beyond_it(length):
    found, tried = search(parabola(1), length)
    assert [*tried, found] == approx([length, 1, 1])


@pytest.mark.parametrize("lengths", [[3, 1], [0.03, 0.3, 1]], ids=["back", "onward"])
def test_interpolation_is_exact_for_a_cubic(lengths):
    _, tried = search(lambda x: (x**3 - 3 * x, 3 * x**2 - 3), lengths[0])
    assert tried == approx(lengths)


def test_a_cubic_without_a_minimum_gives_the_middle_of_the_allowed_range():
    # The range is from a hundredth of the last growth beyond the length, to ten times the length.
    _, tried = search(lambda x: (-x - x**3, -1 - 3 * x**2), 1, retries=2)
    assert tried == approx([1, (1.01 + 10) / 2, (5.505 + 0.04505 + 55.05) / 2])


def test_a_short_length_grows_at_most_tenfold():
    # The slopes are 0.995, 0.95 and 0.5 of the first.
    assert search(parabola(200), 1) == (100, [1, 10, 100])


@pytest.mark.parametrize(("drop", "kept"), [(1.1e-4, True), (0.9e-4, False)])
def test_the_loss_must_fall_by_a_ten_thousandth_of_what_the_slope_promises(drop, kept):
    def cubic(x):  # it starts at 0 with the slope -1, and is flat at 1 with the value -drop
        a, b = 2 * drop - 1, 2 - 3 * drop
        return a * x**3 + b * x**2 - x, 3 * a * x**2 + 2 * b * x - 1

    found, _ = search(cubic, 1)
    assert (found == 1) == kept


def test_a_second_length_in_a_row_near_an_end_moves_a_tenth_inwards():
    def cliff(x):  # seen from 0 and 10, the parabola 100*x*x - x, which is least at 1/200
        return (-x, -1) if x < 5 else (100 * x * x - x, 200 * x - 1)

    _, tried = search(cliff, 10, retries=2)
    assert tried == approx([10, 0.005, 0.005 + (10 - 0.005) / 10])


def test_the_same_holds_near_the_far_end():
    _, tried = search(lambda x: (x - 1000, 1) if x else (0, -1), 10, retries=2)
    assert 9 < tried[1] < 10
    assert tried[2] == approx(0.9 * tried[1])


def test_out_of_retries_it_takes_the_better_of_the_start_and_the_last_trial():
    assert search(parabola(200), 1, retries=1) == (10, [1, 10])
    assert search(parabola(1), 5, retries=0) == (0, [5])


def test_it_gives_up_on_a_kink_once_the_bracket_is_tiny():
    found, tried = search(lambda x: (abs(x - 0.3), 1 if x > 0.3 else -1), 1, retries=1000)
    assert found == approx(0.3, abs=1e-9)
    assert len(tried) < 1000


def dip(x):
    """Least at sqrt(2), then nearly flat. At 0 it is 0, and its slope is -1/2."""
    return -x / (x * x + 2), (x * x - 2) / (x * x + 2) ** 2


@pytest.mark.parametrize("length", np.geomspace(1e-4, 1e2, 7))
def test_both_conditions_hold_on_a_function_that_is_not_convex(length):
    found, _ = search(dip, length)
    loss, slope = dip(found)
    assert loss <= 1e-4 * found * -0.5
    assert abs(slope) <= 0.9 * 0.5


def test_like_torchs_it_can_settle_for_a_loss_that_fell_too_little():
    # The book would keep 0 in the bracket. Here the lower loss does, so the dip is left behind.
    found, _ = search(dip, 1000)
    assert 1e-4 * found * -0.5 < dip(found)[0] < 0
