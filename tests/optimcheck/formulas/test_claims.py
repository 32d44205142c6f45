"""Which algorithm a class claims, or resembles."""

import pytest

from optimcheck.formulas.claims import claimed_by, relatives_of


def named(name, base=object, **attributes):
    return type(name, (base,), attributes)


def names(algorithms):
    return [algorithm.name for algorithm in algorithms]


@pytest.mark.parametrize("name", ["AdamW", "adam_w", "FusedAdamW", "PagedAdamW8bit"])
def test_a_name_claims_whatever_its_packaging(name):
    assert names(claimed_by(named(name))) == ["AdamW"]


@pytest.mark.parametrize("name", ["SkipStepAdamW", "AdamWWithExtras"])
def test_a_part_of_a_name_makes_a_relative(name):
    assert claimed_by(named(name)) == []
    assert names(relatives_of(named(name))) == ["AdamW"]


def test_a_base_makes_a_relative():
    assert names(relatives_of(named("Mine", named("Lion")))) == ["Lion"]


def test_letters_inside_a_word_make_none():
    assert relatives_of(named("Pavilion")) == []


def test_citing_a_paper_is_no_claim():
    assert claimed_by(named("SignLion", __doc__="https://arxiv.org/abs/2302.06675")) == []


def test_algorithms_may_share_a_name():
    assert len(claimed_by(named("Adafactor"))) > 1
