"""Each class of torch.optim, subclassed, with no entry of its own."""

from dataclasses import replace

import pytest

from optimcheck import DATABASE, check_optimizer
from optimcheck.formulas.holding import claim_of
from optimcheck.inference.probing import infer
from optimcheck.subjects.host.machine import BUILD, installed

BASES = [entry for entry in DATABASE if entry.target.startswith("torch.") and installed(entry)]
each_class = pytest.mark.parametrize("base", BASES, ids=lambda entry: entry.name)


def subclass(base):
    """Importable, so that it can be pickled."""
    name = f"My{base.name}"
    return globals().setdefault(name, type(name, (base.optim_cls,), {"__module__": __name__}))


@each_class
def test_it_inherits_the_entry_of_its_base(base):
    """So the gate's own run of that entry stands for it."""
    entry, (note,), _ = infer(subclass(base), {})
    assert f"its base {base.name}" in note
    assert entry.optim_cls is subclass(base)
    assert not entry.dtensors  # torch's promise, which a subclass has not made
    assert not entry.budgets
    own = {k: getattr(base, k) for k in ("target", "name", "dispatch", "dtensors", "budgets")}
    restored = replace(entry, **own)
    assert repr(restored) == repr(base)


def test_it_inherits_the_known_defects_of_its_base():
    (sgd,) = (entry for entry in BASES if entry.name == "SGD")
    results = check_optimizer(subclass(sgd), dtypes=["float32"], impls=["foreach"], devices=["cpu"])
    assert {result.verdict for result in results} == {"passed", "known", "skipped"}


@each_class
@pytest.mark.slow
def test_probed_from_nothing_it_raises_no_alarm_and_is_named(base, probed):
    entry = probed(subclass(base)).entry
    results = check_optimizer(entry, devices=["cpu"])
    assert [result.id for result in results if result.verdict == "failed"] == []
    assert len({result.check for result in results if result.verdict == "passed"}) >= 6

    if base.name not in ("LBFGS", "SparseAdam"):  # which take more than dense gradients
        claim = claim_of(entry.on(BUILD), "")
        assert claim.algorithm.startswith(base.name)
        assert not claim.departures
