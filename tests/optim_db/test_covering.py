from itertools import combinations, product

from hypothesis import given, settings
from hypothesis import strategies as st

from optim_db.covering import covering_rows


def pairs_in(rows):
    return {pair for row in rows for pair in combinations(enumerate(row), 2)}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 4), min_size=2, max_size=5), st.data())
def test_every_pair_but_the_conflicts_is_covered(sizes, data):
    every = pairs_in(product(*map(range, sizes)))
    # As in the space of inputs, a plain level goes with anything.
    optional = sorted(pair for pair in every if all(index for _, index in pair))
    conflicts = data.draw(st.sets(st.sampled_from(optional), max_size=3)) if optional else set()
    rows = covering_rows(sizes, "salt", conflicts=conflicts)
    assert pairs_in(rows).isdisjoint(conflicts)
    assert pairs_in(rows) == every - conflicts


def test_a_pair_that_no_row_can_hold_is_given_up():
    conflicts = [((0, 1), (2, 0)), ((1, 1), (2, 1))]
    rows = covering_rows([2, 2, 2], "", conflicts=conflicts)
    assert {row[:2] for row in rows} == {(0, 0), (0, 1), (1, 0)}
