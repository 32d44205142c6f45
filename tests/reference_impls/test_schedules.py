"""The closed forms, at points that are worked by hand from torch's documentation."""

import functools

import numpy as np
import pytest

from reference_impls import averages, schedules
from reference_impls.warm_up import VARIANTS, warmed_up

HALVING = functools.partial(schedules.exponential_lr, gamma=0.5)
QUARTER = functools.partial(schedules.constant_lr, factor=0.25, total_iters=2)
ONE_CYCLE = {"max_lr": 1, "total_steps": 5, "pct_start": 0.6, "anneal_strategy": "linear"}


@pytest.mark.parametrize(
    ("schedule", "options", "rates"),
    [
        ("step_lr", {"step_size": 2, "gamma": 0.5}, [1, 1, 0.5, 0.5, 0.25]),
        ("multi_step_lr", {"milestones": [1, 3, 3], "gamma": 0.5}, [1, 0.5, 0.5, 0.125]),
        ("linear_lr", {"start_factor": 0.5, "total_iters": 4}, [0.5, 0.625, 0.75, 0.875, 1, 1]),
        ("polynomial_lr", {"total_iters": 2, "power": 2}, [1, 0.25, 0, 0]),
        ("multiplicative_lr", {"lr_lambda": lambda epoch: epoch + 1}, [1, 2, 6]),
        ("cosine_annealing_lr", {"T_max": 2, "eta_min": 0.5}, [1, 0.75, 0.5, 0.75]),
        ("cosine_annealing_warm_restarts", {"T_0": 1, "T_mult": 2}, [1, 1, 0.5, 1]),
        ("sequential_lr", {"schedulers": [QUARTER, HALVING], "milestones": [1]}, [0.25, 1, 0.5]),
        ("chained_scheduler", {"schedulers": [QUARTER, HALVING]}, [0.25, 0.125, 0.25]),
        ("swa_lr", {"swa_lr": 0.5, "anneal_epochs": 2}, [1, 0.75, 0.5, 0.5]),
        (
            "cyclic_lr",
            {"base_lr": 0, "max_lr": 1, "step_size_up": 1, "mode": "triangular2"},
            [(0, 0.9), (1, 0.8), (0, 0.9), (0.5, 0.85)],
        ),
        (
            "one_cycle_lr",
            {**ONE_CYCLE, "div_factor": 2, "final_div_factor": 5, "cycle_momentum": False},
            [0.5, 0.75, 1, 0.55, 0.1],
        ),
        (
            "reduce_lr_on_plateau",
            {"metrics": [3, 3, 3, 3, 3, 3], "patience": 1, "factor": 0.5, "cooldown": 1},
            [1, 1, 1, 0.5, 0.5, 0.5, 0.25],
        ),
    ],
)
def test_worked_rates(schedule, options, rates):
    got = [getattr(schedules, schedule)(t, 1.0, **options) for t in range(len(rates))]
    np.testing.assert_allclose(got, rates, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "rates"),
    [
        ({"shape": "linear", "total": 6}, [0, 0.5, 1, 0.75, 0.5, 0.25, np.nan]),
        ({"shape": "cosine", "total": 4, "floor": 0.5}, [0, 0.5, 1, 0.75]),
        ({"shape": "inverse square root"}, [0, 0.5, 1, (2 / 3) ** 0.5]),
        ({"shape": "linear", "stable": 1, "cooldown": 2}, [0, 0.5, 1, 1, 0.5, np.nan]),
    ],
)
def test_a_warm_up_of_two_steps_and_a_decay(options, rates):
    usual = {name: choices[0] for name, choices in VARIANTS.items()}
    got = [warmed_up(t, 1.0, warmup=2, **options, **usual) for t in range(len(rates))]
    np.testing.assert_allclose(got, rates, atol=1e-12)


def test_an_equal_average_is_the_mean_and_an_exponential_one_starts_as_a_copy():
    values = [3.0, 5.0, 10.0]
    assert averages.running_average(9.0, values, map(averages.swa, range(3)))[-1] == 6
    weights = [averages.ema(n, 0.75) for n in range(3)]
    assert averages.running_average(9.0, values, weights) == [9, 3, 3.5, 5.125]
