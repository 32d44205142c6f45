"""The HTML report, used as a reader would use it."""

import itertools

import pytest
from playwright.sync_api import expect

from optimcheck.core.settings import CHECK_NAMES
from optimcheck.results.records import Finding, Result
from optimcheck.results.report import Report

SCRIPT = 'import torch\n\nassert 1 < 0 & 1, "</script>"\n'
CASE = "SGD@reference/fused"
HISTORY = [
    {"step": 1, "got": 1.0000001, "expected": 1.0, "allowed": 1e-6},
    {"step": 2, "got": 1.5, "expected": 1.0, "allowed": 1e-6},
]


def report_of(optimizers=("Adam", "SGD"), checks=("reference", "resume"), message="is wrong"):
    """The last optimizer's fused reference fails, and the first cell is skipped."""
    results = [
        Result(optimizer=o, check=c, impl=i, dtype=d, device="cpu", verdict="passed")
        for o, c, i, d in itertools.product(
            optimizers, checks, ("forloop", "fused"), ("float16", "float32")
        )
    ]
    results[0].verdict, results[0].reason = "skipped", "no Half kernel"
    element = {"tensor": "param", "index": [3], "history": HISTORY}
    for result in results:
        if (result.optimizer, result.check, result.impl) == (optimizers[-1], "reference", "fused"):
            result.verdict = "failed"
            result.findings = [
                Finding(case=CASE, kind="wrong", kwargs={}, message=message, element=element)
            ]
    return Report(results=results, scripts={CASE: SCRIPT})


def listed(page):
    """The verdict, optimizer, check, implementation and dtype of each cell that is shown."""
    return page.locator("#cells tbody tr:not([hidden])").evaluate_all(
        "rows => rows.map(row => [...row.cells].slice(0, 5).map(cell => cell.textContent))"
    )


def test_a_lone_cause_is_open_on_the_first_screen(show):
    page = show(report_of())
    expect(page.get_by_role("heading", level=1)).to_have_text("optimcheck failed")
    for selector in ("#cause-1 summary", "#cause-1 svg", "#cause-1 .copyable >> nth=1"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)


def test_the_plot_draws_only_the_wrong_step_above_its_bound(show):
    page = show(report_of())
    right, wrong, bound = (
        page.locator(f"svg {part}").first.bounding_box() for part in ("circle", ".wrong", ".bound")
    )
    assert wrong["y"] < bound["y"] < right["y"]
    assert right["x"] < wrong["x"]


@pytest.mark.parametrize(("nth", "text"), [(0, f"optimcheck replay {CASE}"), (1, SCRIPT)])
def test_a_reproducer_is_copied_exactly(show, nth, text):
    page = show(report_of(), permissions=["clipboard-read", "clipboard-write"])
    button = page.locator(".copy").nth(nth)
    button.click()
    expect(button).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == text


def test_without_a_clipboard_a_reproducer_is_selected(show):
    page = show(report_of())
    page.evaluate("delete Navigator.prototype.clipboard")
    page.locator(".copy").first.click()
    assert page.evaluate("getSelection().toString()") == f"optimcheck replay {CASE}"


def test_filters_narrow_one_another_and_are_cleared(show):
    page = show(report_of())
    chosen = {"optimizer": "SGD", "check": "reference", "dtype": "float16", "verdict": "passed"}
    for (name, value), count in zip(chosen.items(), (8, 4, 2, 1), strict=True):
        page.select_option(f"[name={name}]", value)
        assert len(listed(page)) == count
    assert listed(page) == [["passed", "SGD", "reference", "forloop", "float16"]]
    page.select_option("[name=impl]", "fused")
    expect(page.get_by_role("status")).to_have_text("0 of 16 cells")
    page.get_by_role("button", name="Clear").click()
    assert len(listed(page)) == 16


@pytest.mark.parametrize(("words", "count"), [("half ADAM", 1), ("is wrong", 2), (".*", 0)])
def test_the_text_filter_reads_reasons_and_messages(show, words, count):
    page = show(report_of())
    page.get_by_role("searchbox").fill(words)
    page.keyboard.press("Enter")
    assert len(listed(page)) == count


def test_a_square_leads_to_its_cells(show):
    page = show(report_of())
    page.select_option("[name=verdict]", "skipped")
    page.get_by_role("gridcell", name="failed").click()
    assert [row[:3] for row in listed(page)] == [
        [verdict, "SGD", "reference"] for verdict in ("failed", "failed", "passed", "passed")
    ]
    expect(page.get_by_role("status")).to_be_in_viewport()


def test_a_cause_and_its_cells_lead_to_each_other(show):
    page = show(report_of())
    page.get_by_role("button", name="Show its 2 cells").click()
    assert [row[0] for row in listed(page)] == ["failed", "failed"]
    page.locator("#cause-1 summary").click()
    expect(page.locator("#cause-1 svg")).to_be_hidden()
    page.get_by_role("link", name="cause 1").first.click()
    expect(page.locator("#cause-1 svg")).to_be_in_viewport()


def test_an_address_opens_its_cause(show):
    report = report_of()
    report.results[1].verdict = "failed"
    report.results[1].findings = [Finding(case="a", kind="crash", kwargs={}, message="KeyError")]
    page = show(report, "#cause-2")
    assert page.locator("#causes [open]").evaluate_all("all => all.map(e => e.id)") == ["cause-2"]


def test_the_keyboard_crosses_the_matrix(show):
    page = show(report_of())
    page.get_by_role("button", name="Show its 2 cells").focus()
    # Tab lands on the failure. The arrows stop at the edges.
    arrows = [f"Arrow{way}" for way in ("Left", "Down", "Up", "Up", "Right", "Right")]
    for key in ["Tab", *arrows, "Enter"]:
        page.keyboard.press(key)
    assert {tuple(row[1:3]) for row in listed(page)} == {("Adam", "resume")}
    page.keyboard.press("Tab")
    expect(page.locator("[name=verdict]")).to_be_focused()
    expect(page.locator("#matrix [tabindex]")).to_have_count(1)


def test_a_library_of_130_optimizers(show):
    page = show(report_of([f"Optimizer{n:03}" for n in range(130)], CHECK_NAMES))
    total = 130 * len(CHECK_NAMES) * 4
    expect(page.get_by_role("status")).to_contain_text(f"{total} of {total} cells; the first 50")
    assert [row[0] for row in listed(page)[:3]] == ["failed", "failed", "passed"]
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 200

    page.locator("#matrix").evaluate("section => section.scrollIntoView()")
    page.locator("#matrix td.failed").focus()
    expect(page.locator("#matrix tbody tr").last).to_be_in_viewport()
    expect(page.locator("#matrix thead")).to_be_in_viewport()


def test_foreign_text_stays_text_and_can_be_filtered(show):
    name = '</script><img src=x onerror="document.title=1">  "\' &amp;'
    page = show(report_of(("Adam", name), message=name))
    page.get_by_role("gridcell", name="failed").click()
    assert [row[1] for row in listed(page)] == [name] * 4
    assert name in page.locator("#cause-1 summary").text_content()
    expect(page.locator("img")).to_have_count(0)
    expect(page).to_have_title("optimcheck: failed")


def test_a_phone_does_not_scroll_sideways(show):
    report = report_of(("Adam", "N" * 200), CHECK_NAMES, message="m" * 500)
    page = show(report, viewport={"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.parametrize(("scheme", "dark"), [("light", False), ("dark", True)])
def test_the_colours_follow_the_system(show, scheme, dark):
    body = show(report_of(), color_scheme=scheme).locator("body")
    paper, ink = (
        body.evaluate("(e, name) => +getComputedStyle(e)[name].match(/\\d+/)", name)
        for name in ("backgroundColor", "color")
    )
    assert (paper < 64 and ink > 192) if dark else (paper > 192 and ink < 64)


def test_without_scripts_everything_can_still_be_read(show):
    page = show(report_of(), java_script_enabled=False)
    expect(page.locator("#cause-1 svg")).to_be_visible()
    expect(page.locator("#cells tbody tr:visible")).to_have_count(16)
    expect(page.locator("button:visible")).to_have_count(0)


def test_a_run_of_nothing_says_so(show):
    expect(show(Report()).locator("header")).to_contain_text("nothing conclusive ran")
