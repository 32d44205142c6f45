"""An extended entry replaces cases. That is no loss of coverage, unless a value or law is lost."""

import pytest

from optim_db import configs
from optim_db.optimizers import BY_NAME
from optimcheck.results.comparison import compare
from optimcheck.results.records import CaseRecord, Result, SkippedCase
from optimcheck.results.report import Report

LEVELS = BY_NAME["Adamax"].on("2.13.0").levels
OLD = configs.all_pairs(LEVELS, "complex64")
EXTENDED = configs.all_pairs([*LEVELS, [{"flag": False}, {"flag": True}]], "complex64")


def create_cell(check, rows, optimizer="Adamax", label="config", **fields):
    cases = [
        CaseRecord(label=f"{label}-{index}", law="law", facts=row, outcome="right", sound_sizes=[])
        for index, row in enumerate(rows)
    ]
    cell = {"check": check, "impl": "forloop", "dtype": "complex64", "device": "cpu"}
    return Result(optimizer=optimizer, **cell, verdict="skipped", cases=cases, **fields).decided()


def find_losses(old_cells, new_cells):
    base, new = (Report(settings={}, results=cells) for cells in (old_cells, new_cells))
    return list(compare(base, new).untested)


def test_a_covering_array_with_one_more_axis_and_fewer_rows_is_no_loss():
    assert len(EXTENDED) < len(OLD)
    assert find_losses([create_cell("reference", OLD)], [create_cell("reference", EXTENDED)]) == []


@pytest.mark.parametrize(
    "cell",
    [
        create_cell("reference", OLD[:-1]),
        create_cell("reference", [row | {"maximize": False} for row in EXTENDED]),
        create_cell("reference", EXTENDED, label="other"),
        create_cell("reference", EXTENDED, skipped_cases=[SkippedCase(label="a", reason="why")]),
    ],
    ids=["not extended", "value removed", "kind of case removed", "case skipped"],
)
def test_a_real_loss_is_reported(cell):
    assert find_losses([create_cell("reference", OLD)], [cell]) == ["fewer cases"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(EXTENDED, []), (OLD, ["skipped: the check has no case for it", "not in the run"])],
)
def test_a_new_option_may_move_from_probing_into_the_entry(rows, expected):
    old_cells = [
        create_cell("reference", OLD),
        create_cell("options", [OLD[0], OLD[0] | {"flag": True}]),
        create_cell("reference", [{"flag": True}], optimizer="Adamax+flag"),
    ]
    new_cells = [create_cell("reference", rows), create_cell("options", [])]
    assert find_losses(old_cells, new_cells) == expected
