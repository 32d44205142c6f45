"""What the page holds. How it behaves is tested in tests/browser."""

import re
from html.parser import HTMLParser

from optim_db.defects import DEFECTS
from optimcheck.core.settings import CHECK_NAMES
from optimcheck.core.wording import printable
from optimcheck.reports import html
from optimcheck.results.report import Report


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html.render(report).encode().decode())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute, tag=None):
        return [a[attribute] for t, a in self.tags if attribute in a and tag in (None, t)]


def test_the_causes_lead_with_their_reproducers(red):
    page = Page(red)
    assert page.values("id", "section") == [
        *("causes", "conventions", "notes", "matrix", "cells", "known", "assumptions", "tested")
    ]
    causes = page.text.partition("2 causes")[2].partition("Conventions")[0]
    for cause in red.causes():
        assert cause.headline in causes
    assert "0.5, and rounding explains" in causes
    assert causes.count("optimcheck replay SGD@pickled") == 1
    assert "import torch\nassert False\n" in causes


def test_the_plot_can_be_read_aloud(red):
    assert Page(red).values("aria-label", "svg") == [
        "step 1: error 0, allowed 1e-07. step 2: error 0.5, allowed 2e-07. "
    ]


def test_every_link_leads_to_a_place_in_the_page(red):
    page = Page(red)
    assert {"#cause-1", "#convention-1", "#known-1"} <= set(page.values("href"))
    assert set(page.values("href")) <= {f"#{name}" for name in page.values("id")}
    assert page.values("src") == []


def test_a_known_defect_comes_with_its_workaround(cell, finding):
    defect = DEFECTS[0]
    text = Page(Report(results=[cell(finding(known=defect.id))])).text
    assert defect.title in text
    assert defect.workaround.replace("`", "") in text


def test_every_assumption_and_every_error_is_there(red):
    red.assumptions = {f"Class{n}": [f"assumption {n}."] for n in range(10)}
    red.errors = [f"fault {n}." for n in range(10)]
    text = Page(red).text
    assert len(set(re.findall(r"assumption \d\.|fault \d\.", text))) == 20


def test_foreign_text_stays_text(report_saying, hostile):
    page, plain = Page(report_saying(hostile)), Page(report_saying("plain"))
    assert page.tags == plain.tags
    assert f"Warning: {printable(hostile)}" in page.text


def test_a_cell_that_passes_costs_few_bytes(cell):
    results = [cell(optimizer=f"Class{n}", check=name) for n in range(60) for name in CHECK_NAMES]
    assert len(html.render(Report(results=results))) < 30_000 + 200 * len(results)
