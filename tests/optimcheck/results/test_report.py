"""Reading JSON reports: those of earlier releases, and those that are damaged."""

import copy
import json
from pathlib import Path

import pytest

from optim_db import BadInput
from optimcheck.cli.outputs import FORMATS
from optimcheck.reports import terminal
from optimcheck.results.baseline import reading, waiver
from optimcheck.results.comparison import compare
from optimcheck.results.report import Report

#: Files as schema 1 was first written. Never edit them.
STORED = Path(__file__).parents[1] / "stored"
TEXT = (STORED / "report-1.json").read_text()
MINIMAL = """
{"schema": 1, "environment": {"torch": "2.13.0+cpu"},
 "results": [{"optimizer": "SGD", "check": "reference", "impl": "fused", "dtype": "bfloat16",
              "device": "cpu", "verdict": "known", "reason": null,
              "findings": [{"case": "...", "kind": "wrong", "kwargs": {"lr": 0.5},
                            "message": "...", "known": "defect-id"}]}]}
"""
EVERY_FORMAT = [f"--{name}=out.{name}" for name in FORMATS]


def test_the_stored_report_and_baseline_still_open(cli):
    status, output = cli("report", STORED / "report-1.json", *EVERY_FORMAT)
    assert (status, "1 failed, 1 known, 1 passed, 1 skipped" in output) == (1, True)
    assert Report.read(Path("out.json")) == Report.read(STORED / "report-1.json")
    assert cli("report", "out.json", "--baseline", STORED / "baseline-1.toml")[0] == 0


def test_a_report_with_only_the_required_keys_opens(cli):
    Path("least.json").write_text(MINIMAL)
    status, output = cli("report", "least.json", *EVERY_FORMAT)
    assert (status, "defect-id" in output, "None" in output) == (0, True, False)
    assert cli("compare", "least.json", "least.json")[0] == 0


def test_later_keys_and_windows_make_no_difference(tmp_path):
    text = TEXT.replace('"verdict"', '"joules": 1, "verdict"').replace("\n", "\r\n")
    (tmp_path / "later.json").write_bytes(text.encode("utf-8-sig"))
    assert Report.read(tmp_path / "later.json") == Report.read(STORED / "report-1.json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("", "not valid JSON"),
        (TEXT[:900], "perhaps cut short"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "no schema number"),
        ('{"schema": 2}', "its schema is 2"),
        ('{"schema": 1, "environment": {}}', "a report has no 'results'"),
        (MINIMAL.replace('"known",', '"knwon",'), "unknown verdict 'knwon'"),
        (MINIMAL.replace("0.5", "NaN"), "it holds NaN"),
        (MINIMAL.replace('"SGD"', "3"), "optimizer must be a string, not 3"),
        (MINIMAL.replace("2.13.0+cpu", "new"), "not a torch release"),
        (TEXT.replace('"shard": null', '"shard": {"number": 3, "of": 2}'), "no shard 3/2"),
    ],
    ids=lambda value: f"{value!r:.20}",
)
def test_a_bad_report_gives_status_2_with_the_file_and_the_cause(cli, content, cause):
    if content is not None:
        Path("bad.json").write_text(content)
    for command in (["report"], ["compare", STORED / "report-1.json"]):
        status, output = cli(*command, "bad.json")
        assert (status, output.startswith("optimcheck: bad.json: ")) == (2, True)
        assert cause in output


def places(data):
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for key in keys:
        yield (key,)
        yield from ((key, *rest) for rest in places(data[key]))


def test_any_value_of_the_wrong_type_is_refused_or_does_no_harm(tmp_path):
    whole, path, refused = json.loads(TEXT), tmp_path / "damaged.json", 0
    whole["results"] = whole["results"][:1]
    sound, waivers = Report.read(STORED / "report-1.json"), reading.read(STORED / "baseline-1.toml")
    for *way, last in places(whole):
        if way[-1:] in (["facts"], ["kwargs"]) and last not in ("lr", "elements"):
            continue  # one option stands for all
        for value in (None, "x", [{}]):
            data = holder = copy.deepcopy(whole)
            for key in way:
                holder = holder[key]
            holder[last] = value
            path.write_text(json.dumps(data))
            try:
                report = Report.read(path)
            except BadInput:
                refused += 1
                continue
            compare(sound, report)
            terminal.show(report)
            for _, render in FORMATS.values():
                render(report)
            waiver.apply(report, waivers)
    assert refused > 100
