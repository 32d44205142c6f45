"""What must hold for each algorithm of the catalogue."""

import inspect
import itertools

import numpy as np
import pytest

from optim_db.algorithms import catalogue, plainly
from optim_db.algorithms.formula import Formula, options_for
from optimcheck.core.formats import FORMATS
from optimcheck.judging.bounded import Bounding, Untracked
from optimcheck.judging.precision import Precision

each = pytest.mark.parametrize("algorithm", catalogue(), ids=lambda it: it.name)

RNG = np.random.default_rng(0)
START, GRADS = 5 * RNG.normal(size=(4, 4)), RNG.normal(size=(7, 4, 4))
RATES = [0.1, 0.1, 0.03, 0.03, 0.2, 0.2, 0.2]
#: For options that a rule requires, so that no class without them is taken for it.
REQUIRED = {"betas": (0.6, 0.9), "eps": 0.05, "beta3": 0.9, "momentum": 0.8}


def variants(algorithm):
    """The paper's, and each other choice alone."""
    first = {name: values[0] for name, values in algorithm.variants.items()}
    others = ({name: x} for name, values in algorithm.variants.items() for x in values[1:])
    return [first | other for other in itertools.chain([{}], others)]


def run(algorithm, variant, param=START, grads=GRADS, **more):
    options = options_for(algorithm)
    missing = [k for k, v in options.items() if v is inspect.Parameter.empty and k != "lr"]
    fixed = {name: REQUIRED.get(name, 1) for name in missing} | variant | more
    fixed |= {name: x for name, x in algorithm.showing.items() if name in options}
    formula, state = Formula(algorithm.name, {"lr": "lr"} if "lr" in options else {}, fixed), {}
    for t, (lr, grad) in enumerate(zip(RATES, grads, strict=False), start=1):
        with np.errstate(all="ignore"):
            norm = np.linalg.norm(grad)
            param, state = formula(param, grad, state, t=t, lr=lr, total_norm=lambda n=norm: n)
    return param


def test_no_two_have_one_name():
    assert len({plainly(algorithm.name) for algorithm in catalogue()}) == len(catalogue())


@each
def test_it_names_only_options_that_it_has(algorithm):
    named = {*algorithm.variants, *algorithm.departures, *algorithm.spellings}
    assert named <= options_for(algorithm).keys()


@each
def test_no_departure_is_also_accepted(algorithm):
    for name, values in algorithm.departures.items():
        assert not set(values) & set(algorithm.variants.get(name, ()))


@each
def test_each_variant_moves_and_can_be_edited(algorithm):
    for variant in variants(algorithm):
        end = run(algorithm, variant)
        assert np.isfinite(end).all(), variant
        assert not np.array_equal(end, START), variant
    assert Formula(algorithm.name, {}).program.functions()[algorithm.rule.__name__]


@each
def test_maximize_negates_the_gradient(algorithm):
    ascent = run(algorithm, {}, grads=-GRADS, maximize=True)
    assert np.array_equal(ascent, run(algorithm, {}))


@each
def test_an_elementwise_rule_keeps_elements_apart(algorithm):
    for variant in variants(algorithm) if algorithm.coupling == "element" else ():
        whole, part = run(algorithm, variant), run(algorithm, variant, START[:2], GRADS[:, :2])
        assert whole[:2] == pytest.approx(part, rel=1e-12), variant


@each
def test_the_error_bound_covers_a_float32_run(algorithm):
    bounding = Bounding(Precision(FORMATS["float32"], None, FORMATS["float32"]))
    start, grads = START.astype(np.float32), GRADS[:3].astype(np.float32)
    exact = start.astype(float), grads.astype(float)
    tracked = bounding.tensor(exact[0]), [bounding.tensor(grad) for grad in exact[1]]
    for variant in variants(algorithm):
        try:
            bounded = run(algorithm, variant, *tracked)
        except Untracked:
            pytest.skip("its tolerance is a spread")
        assert bounded.value == pytest.approx(run(algorithm, variant, *exact), rel=1e-9), variant
        assert np.all(abs(run(algorithm, variant, start, grads) - bounded.value) <= bounded.error)
