import itertools
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optim_db import BadInput, configs
from optim_db.optimizers import DATABASE

AXES = {"lr": [0.1, 0.2], ("momentum", "nesterov"): [(0, False), (0.8, False), (0.6, True)]}
LEVELS = configs.levels_of(AXES)


def uncovered(levels, chosen):
    """The settings, and the pairs of settings of two axes, that no config has."""
    wanted = [level for axis in levels for level in axis]
    for first, second in itertools.combinations(levels, 2):
        wanted += [a | b for a in first for b in second]
    return [pair for pair in wanted if not any(pair.items() <= c.items() for c in chosen)]


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(sizes=st.lists(st.integers(1, 4), max_size=6), salt=st.text(max_size=3))
def test_all_pairs_covers_every_pair(sizes, salt):
    levels = configs.levels_of({f"x{i}": list(range(size)) for i, size in enumerate(sizes)})
    chosen = configs.all_pairs(levels, salt)
    assert uncovered(levels, chosen) == []
    assert chosen[0] == configs.plainest(levels)
    assert configs.richest(levels) in chosen[:2]
    assert len(set(map(repr, chosen))) == len(chosen) <= math.prod(sizes)


@pytest.mark.parametrize("build", ["2.2.2", "9.0"])
@pytest.mark.parametrize("entry", DATABASE, ids=lambda entry: entry.name)
def test_an_entrys_configs_cover_every_pair(entry, build):
    entry = entry.on(build)
    assert uncovered(entry.levels, entry.configs()) == []


def test_all_pairs_is_short_and_the_salt_varies_it():
    levels = configs.levels_of({name: [False, True] for name in "abcdefgh"})
    assert len(configs.all_pairs(levels)) <= 10
    assert configs.all_pairs(levels, "float16") != configs.all_pairs(levels, "float32")


def test_options_of_one_axis_vary_together():
    chosen = configs.all_combinations(LEVELS)
    assert len(chosen) == 6
    assert chosen[:2] == [
        {"lr": 0.1, "momentum": 0, "nesterov": False},
        {"lr": 0.2, "momentum": 0.6, "nesterov": True},
    ]
    assert {(c["momentum"], c["nesterov"]) for c in chosen} == {*AXES["momentum", "nesterov"]}


def test_one_at_a_time_changes_one_axis_of_the_plainest():
    assert [tuple(config.values()) for config in configs.one_at_a_time(LEVELS)] == [
        (0.1, 0, False),
        (0.2, 0, False),
        (0.1, 0.8, False),
        (0.1, 0.6, True),
    ]


def test_restricting_drops_options_and_the_duplicates_that_leaves():
    levels = configs.levels_of(configs.restricted(AXES, ["nesterov"]))
    assert levels == [[{"nesterov": False}, {"nesterov": True}]]


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"lr": 0.1}, "needs a list"),
        ({"lr": []}, "needs a list"),
        ({"betas": (0.9, 0.99)}, "needs a list"),
        ({("lr", "eps"): [(0.1,)]}, "must be a tuple of 2"),
    ],
)
def test_a_malformed_axis_is_refused(axes, message):
    with pytest.raises(BadInput, match=message):
        configs.levels_of(axes)


@pytest.mark.parametrize(
    ("choose", "sizes", "count"),
    [
        (configs.all_combinations, [2] * 40, "1,099,511,627,776 combinations"),
        (configs.all_pairs, [1000, 1000, 2], "1,004,000 pairs"),
        (configs.all_pairs, [10_001], "10,001 values"),
    ],
)
def test_axes_past_the_limit_are_refused(choose, sizes, count):
    levels = configs.levels_of({f"x{i}": list(range(size)) for i, size in enumerate(sizes)})
    with pytest.raises(BadInput, match=f"{count}.* limit is 10,000"):
        choose(levels)


@pytest.mark.parametrize("entry", DATABASE, ids=lambda entry: entry.name)
def test_no_entry_is_past_the_limit(entry):
    assert 0 < len(configs.all_combinations(entry.on("9.0").levels)) <= configs.LIMIT
