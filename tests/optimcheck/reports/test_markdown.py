import html
import re

import pytest
from expecttest import assert_expected_inline
from markdown_it import MarkdownIt

from optimcheck.core.wording import printable
from optimcheck.reports import markdown
from optimcheck.results.comparison import compare
from optimcheck.results.report import Report

CODE = re.compile("<code[^>]*>(.*?)</code>", re.DOTALL)


def as_html(source):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source)


def test_a_red_run(red):
    assert_expected_inline(
        markdown.render(red),
        """\
## :x: optimcheck: failed

`failed (2 failed, 1 inconclusive, 1 known, 2 passed, 1 skipped; 6 cases)`

### 2 causes

1. `SGD, fused: the parameter differs from the reference`<br><sub>`1 case of reference`</sub>
2. `SGD: KeyError: 'step'`<br><sub>`1 case of resume`</sub>

<details><summary>Reproduce 1: <code>SGD, fused</code></summary>

```text
config     SGD(lr=0.5, betas=(0.5, 0.8)), float32 on cpu
step 2     the parameter differs from the reference
got        0.75
expected   0.25
off by     0.5, and rounding explains at most 2e-07
rerun      optimcheck replay SGD@config-0
explain    optimcheck explain differs
```

```python
import torch
assert False
```

</details>

<details><summary>Reproduce 2: <code>SGD</code></summary>

```text
config     SGD(lr=0.5, betas=(0.5, 0.8)), float32 on cpu
crash      KeyError: 'step'
rerun      optimcheck replay SGD@pickled
explain    optimcheck explain raised
```

</details>

### Conventions

These differ from torch.optim's habits, and fail only under `--strict`.

1. `SGD: changed a gradient`<br><sub>`1 case of side_effects`</sub>

### Matrix

```text
Adam  inconclusive: resume; known: reference; 1 skipped
Lion  3 skipped
SGD   failed: reference, resume; 1 passed
```

### Notes

- `` Inconclusive, as too wide: Adam-resume-forloop-float32-cpu. Make the update larger: pass a larger lr with `--kwargs`, or put one in the entry's `axes`. ``
- `Checked: SGD, Adam, by 3 checks`
- `Not checked at all, Lion: no reference`
- `Waived by the baseline, for 1 reason`

### Assumptions

- `` Lion has no entry (`optimcheck init` drafts one), so it was probed: ``
  - `weight decay is decoupled`

### Tested

- `torch 2.13.0 from /site/torch`
- `on cpu, with torch 2.13.0; profile gate, seed 0`
""",  # noqa: E501
    )


def test_a_run_of_nothing_says_so():
    assert_expected_inline(
        markdown.render(Report()),
        """\
## :warning: optimcheck: could not run

`nothing conclusive ran: no cell matches the filters (no cells; 0 cases)`
""",
    )


def test_a_strict_run_has_examples_of_its_conventions(red):
    assert "replay SGD@grads" not in markdown.render(red)
    red.settings["strict"] = True
    assert "replay SGD@grads" in markdown.render(red)


def test_a_comparison(cell, finding):
    crash = finding("pickled", "crash", "KeyError: 'step'")
    base = Report(results=[cell(), cell(crash, check="resume"), cell(check="layout")])
    new = Report(results=[cell(finding()), cell(check="resume")])
    assert_expected_inline(
        markdown.render_comparison(compare(base, new)),
        """\
## :x: optimcheck: worse than its base (broke 1, fixed 1, changed 0, stopped testing 1 cell)

### Broke

1. `SGD: the parameter differs from the reference`<br><sub>`1 case of reference`</sub>

<details><summary>Reproduce 1: <code>SGD</code></summary>

```text
config     SGD(lr=0.5, betas=(0.5, 0.8)), float32 on cpu
wrong      the parameter differs from the reference
rerun      optimcheck replay SGD@config-0
explain    optimcheck explain differs
```

</details>

### Fixed

1. `SGD: KeyError: 'step'`<br><sub>`1 case of resume`</sub>

### Not checked

- `whether the numbers of SGD moved: the two reports have no fingerprints of the same inputs`

### Stopped testing

- `SGD-layout-forloop-float32-cpu (not in the run)`
""",
    )
    assert_expected_inline(
        markdown.render_comparison(compare(base, base)),
        """\
## :white_check_mark: optimcheck: no worse than its base (broke 0, fixed 0, changed 0, stopped testing 0 cells)

### Not checked

- `whether the numbers of SGD moved: the two reports have no fingerprints of the same inputs`
""",  # noqa: E501
    )


@pytest.fixture(params=["report", "comparison"])
def render(request, cell):
    def against_a_green_base(report):
        base = [cell(optimizer=r.optimizer, check=r.check) for r in report.results]
        return markdown.render_comparison(compare(Report(results=base), report))

    return markdown.render if request.param == "report" else against_a_green_base


def test_foreign_text_is_only_ever_code(render, report_saying, hostile):
    """Outside code, where GitHub would link a mention, the page does not depend on it."""
    page, plain = (as_html(render(report_saying(text))) for text in (hostile, "plain"))
    assert CODE.sub("", page) == CODE.sub("", plain)
    assert "plain" not in CODE.sub("", plain)
    code = [" ".join(html.unescape(part).split()) for part in CODE.findall(page)]
    assert any(" ".join(printable(hostile).split()) in part for part in code)


def test_a_script_is_unchanged(report_saying, hostile):
    tokens = MarkdownIt().parse(markdown.render(report_saying(hostile)))
    assert {t.content for t in tokens if t.info == "python"} == {printable(hostile) + "\n"}


@pytest.mark.parametrize("letter", ["`", "&", "\U0001f600"])
def test_any_report_fits_a_job_summary(render, report_saying, letter):
    report = report_saying("plain")
    for number in range(60):
        part = report_saying(chr(0x4E00 + number) + letter * 9000)
        report.results += part.results
        report.warnings += part.warnings
        report.scripts |= part.scripts
    source = render(report)
    assert len(source.encode()) < 300_000
    assert re.search(r"Cut to fit: \d+ more examples", source)
    assert re.search(r"\[\d+ more characters cut\]", source)
    assert as_html(source).count("<details>") == as_html(source).count("</details>") > 0


def test_a_long_matrix_keeps_the_optimizers_that_fail(cell, finding):
    results = [cell(optimizer=f"Optimizer{number}") for number in range(3000)]
    source = markdown.render(Report(results=[*results, cell(finding(), optimizer="Zed")]))
    assert re.search(r"^Zed +failed: reference$", source, re.MULTILINE)
    assert re.search(r"Cut to fit: \d+ more parts", source)
