"""What a report says that it did not judge, and of FSDP2."""

import pytest

from optimcheck.core.wording import apart, first_sentence, shortened
from optimcheck.reports import gaps, sharding
from optimcheck.results.records import CaseRecord, Finding, Result, SkippedCase
from optimcheck.results.report import Report

BESIDE = {"sharded": "beside a plain tensor"}


def cell(check, *parts, dtype="float32", reason=None):
    def those(kind):
        return [part for part in parts if isinstance(part, kind)]

    place = {"optimizer": "Lion", "check": check, "impl": "foreach", "device": "cpu"}
    own = {"cases": those(CaseRecord), "findings": those(Finding)}
    skipped = {"verdict": "skipped", "reason": reason, "skipped_cases": those(SkippedCase)}
    return Result(**place, **own, **skipped, dtype=dtype).decided()


def case(outcome="right", **more):
    return CaseRecord(label="a", law="it", facts={}, outcome=outcome, sound_sizes=[], **more)


def raising(error, facts=()):
    return SkippedCase(
        label="b", gap="torch_limit", reason=f"unsupported: {error}", facts=dict(facts)
    )


def wrong(known=None):
    about = {"case": "c", "label": "a", "law": "it", "facts": {}, "kwargs": {}}
    return Finding(**about, kind="wrong", message="it differs", known=known)


def report(*results):
    return Report(environment={}, settings={}, results=list(results))


def test_what_was_not_checked_is_named():
    results = [
        cell("sharded", case(), raising("Cannot flatten. Redistribute it."), raising("Another")),
        cell("reference", dtype="float16", reason="unsupported: float16"),
        cell("reference", case()),
        cell("amp", reason="it needs a closure"),
    ]
    assert list(gaps.not_checked(report(*results), brief=True)) == [
        "Not checked, in 2 cases of sharded: unsupported: Cannot flatten",
        "Not checked, in float16, for Lion: unsupported",
        "Not checked, as they do not apply: amp. Add -v for the reasons.",
    ]
    assert "Not checked, in amp: it needs a closure" in gaps.not_checked(report(*results), False)


@pytest.mark.parametrize(
    ("gap", "advice"),
    [("unresolved", "larger lr"), ("uncompared", "--seed"), ("unknown_law", "optimcheck init")],
)
def test_an_inconclusive_cell_says_what_to_do(gap, advice):
    (line,) = gaps.inconclusive(report(cell("resume", case("inconclusive", gap=gap, reason="why"))))
    assert line.startswith("Inconclusive, as why: Lion-resume")
    assert advice in line


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([case()], "safe: a step on several ranks equals the step in one process"),
        ([case(), raising("Mixed", BESIDE)], "one process, if no group also holds a plain tensor"),
        ([case(), raising("No strategy")], "not safe: in foreach, it raises No strategy"),
        ([case("wrong"), wrong()], "not safe: in foreach, it differs"),
        ([case("wrong"), wrong("old")], "safe only where no known fault shows: in foreach, old"),
        ([], "not checked: it has no ranks"),
    ],
)
def test_safety_under_fsdp2(parts, words):
    (line,) = sharding.safety(report(cell("sharded", *parts, reason="it has no ranks")))
    assert line.startswith("Under FSDP2, Lion is ")
    assert line.endswith(words)


def test_no_word_is_cut_and_no_two_numbers_look_alike():
    assert (
        shortened("Operator aten.transpose_ has no strategy", 32)
        == "Operator aten.transpose_ has..."
    )
    assert first_sentence("aten.add.out failed. See the docs.", 99) == "aten.add.out failed"
    assert apart(0.010004, 0.01) == ("0.010004", "0.01")
