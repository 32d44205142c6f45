import importlib
import sys
import textwrap

import pytest

from optim_db import BadInput, OptimizerInfo
from optimcheck.tools.audit.mutants import mutants_of
from optimcheck.tools.audit.patching import functions_of, unused

SOURCE = '''
import functools

def unrelated(x):
    return x + 1

def _single(lr, step):
    return lr / (1 - 0.5**step)

def _multi(lr, steps):
    return [lr / (1 - 0.5**step) for step in steps]

def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper

class Base:
    def __init__(self, lr):
        self.lr = lr

class Subject(Base):
    def __init__(self, lr=0.5, *, flag: bool = False):
        """Nothing in here, such as 1 + 1, is code."""
        if lr < 0:
            raise ValueError(f"{lr + 7} is too low")
        super().__init__(lr)
        self.flag = flag

    @logged
    def step(self, p, beta1=1, beta2=2):
        p.add_(p.clone(), alpha=-beta1)
        return _single(self.lr, 2), _multi(self.lr, [2])
'''


@pytest.fixture
def load(tmp_path, monkeypatch):
    def imported(source):
        (tmp_path / "mutated.py").write_text(textwrap.dedent(source))
        monkeypatch.syspath_prepend(tmp_path)
        return importlib.import_module("mutated")

    yield imported
    del sys.modules["mutated"]


@pytest.fixture
def module(load):
    return load(SOURCE)


@pytest.fixture
def mutants(module):
    return mutants_of(functions_of(OptimizerInfo(module.Subject)))


def one(mutants, change, mutation=None):
    (found,) = (m for m in mutants if m.diff.endswith(change) and mutation in (None, m.mutation))
    return found


def test_it_takes_the_class_its_bases_and_what_they_name(module):
    names = {function.name for function in functions_of(OptimizerInfo(module.Subject))}
    assert names == {
        "Base.__init__",
        "Subject.__init__",
        "Subject.step",
        "_single",
        "_multi",
        "logged",
    }


def test_a_class_without_source_is_refused():
    with pytest.raises(BadInput, match="no Python source"):
        functions_of(OptimizerInfo(dict))


@pytest.mark.parametrize(
    ("mutation", "change"),
    [
        ("operator", "+ p.sub_(p.clone(), alpha=-beta1)"),
        ("operator", "+ p.add_(p.clone(), alpha=beta1)"),
        ("constant", "- lr=0.5\n+ lr=1.0"),
        ("constant", "- flag=False\n+ flag=True"),
        ("comparison", "+ lr <= 0"),
        ("condition", "+ not lr < 0"),
        ("dropped statement", "- self.flag = flag\n+ pass"),
        ("dropped keyword", "+ p.add_(p.clone())"),
        ("swapped name", "+ p.add_(p.clone(), alpha=-beta2)"),
        ("in place", "+ p.add(p.clone(), alpha=-beta1)"),
        ("in place", "+ p.add_(p, alpha=-beta1)"),
        ("step count", "+ return lr / (1 - 0.5 ** (step + 1))"),
    ],
)
def test_each_kind_of_mutation_is_made(mutants, mutation, change):
    assert one(mutants, change, mutation)


def test_messages_and_docstrings_are_left_alone(mutants):
    assert not [m for m in mutants if "lr + 8" in m.diff or "1 + 2" in m.diff]


def test_a_mutation_is_also_made_in_both_implementations(mutants):
    shared = [m for m in mutants if m.mutation == "operator, shared" and "lr * (" in m.diff]
    assert [{edit.function.name for edit in m.edits} for m in shared] == [{"_single", "_multi"}]


def test_a_mutant_reaches_the_live_code_and_not_the_disk(module, mutants, tmp_path):
    default = one(mutants, "+ lr=1.0")
    formula = one(mutants, "+ return lr * (1 - 0.5 ** step)", "operator")
    default.apply()
    formula.apply()
    assert module._single(module.Subject().lr, 2) == 0.75
    assert (tmp_path / "mutated.py").read_text() == textwrap.dedent(SOURCE)


def test_a_method_may_lose_its_only_super(module, mutants):
    one(mutants, "- super().__init__(lr)\n+ pass").apply()
    assert not hasattr(module.Subject(), "lr")


LOOKALIKES = """
class Subject:
    def step(self, x):
        x.clear()
        if x.full:
            x.clear()
            x.fill()
            x.clear()
"""


def test_a_place_tells_a_mutant_from_its_lookalikes(load):
    mutants = mutants_of(functions_of(OptimizerInfo(load(LOOKALIKES).Subject)))
    assert one(mutants, "- x.fill()\n+ pass").places == ("", "under if x.full:", "after x.clear()")
    clears = [m.places for m in mutants if m.diff.endswith("- x.clear()\n+ pass")]
    assert clears == [(), (), ("after x.fill()",)]


HELPERS = """
def for_spare(): pass
def for_rare(): pass

class Base:
    def spare(self): for_spare()
    def rare(self): for_rare()
    def found_by_getattr(self): pass
    def load_state_dict(self, saved): pass

class Subject(Base):
    def forgotten(self): self.rare()
"""


def test_a_helper_is_unused_if_it_neither_ran_nor_is_named_by_what_is_used(load):
    cls = load(HELPERS).Subject
    code = cls.found_by_getattr.__code__
    ran = {(code.co_filename, code.co_firstlineno)}
    names = {f.name for f in unused(functions_of(OptimizerInfo(cls)), cls, ran)}
    assert names == {"Base.spare", "for_spare"}
