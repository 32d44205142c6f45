import re
from collections import Counter
from dataclasses import replace

import pytest

from optim_db.defects import DEFECTS, page
from optimcheck.core.settings import CHECK_NAMES
from optimcheck.engine.database import SHIPPED


def test_ids_are_unique():
    assert [name for name, count in Counter(d.id for d in DEFECTS).items() if count > 1] == []


@pytest.mark.parametrize("defect", DEFECTS, ids=lambda defect: defect.id)
def test_a_record_names_real_checks_and_optimizers(defect):
    assert defect.found_by in (*CHECK_NAMES, None)
    classes = {"Optimizer", "LRScheduler", *(entry.name for entry in SHIPPED)}
    assert set(defect.optimizers) <= classes
    assert any(defect.found_by in match.checks or not match.checks for match in defect.matches)
    for match in defect.matches:
        assert set(match.checks) <= set(CHECK_NAMES)
        assert set(match.optimizers) <= classes


def test_the_index_links_to_every_defect():
    text = page.render()
    headings = re.findall(r"^### (.+)", text, re.MULTILINE)
    assert re.findall(r"\]\(#([\w-]+)\)", text) == headings
    assert sorted(headings) == sorted(defect.id for defect in DEFECTS)


@pytest.mark.parametrize(
    ("category", "heading"),
    [("wrong", "Wrong results"), ("crash", "Crashes"), ("limit", "Limits of the number format")],
)
def test_categories_are_kept_apart(category, heading):
    (section,) = (part for part in page.render().split("\n## ") if part.startswith(heading))
    listed = set(re.findall(r"^### (.+)", section, re.MULTILINE))
    assert listed == {defect.id for defect in DEFECTS if defect.category == category}


@pytest.mark.parametrize(
    ("since", "fixed", "words"),
    [
        ("2.2", "2.3", "2.2, fixed in 2.3"),
        ("2.4", "2.10", "2.4 to 2.9, fixed in 2.10"),
        ("2.9", None, f"2.9 to {page.NEWEST}, not fixed"),
    ],
)
def test_a_range_ends_on_the_last_release_that_has_the_defect(since, fixed, words):
    assert f"- Releases: {words}\n" in page.render([replace(DEFECTS[0], since=since, fixed=fixed)])
