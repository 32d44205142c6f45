import json
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs/reference/files.md"


def test_every_key_of_the_json_report_is_documented(red):
    report = json.loads(red.to_json())
    result = report["results"][1]
    records = [report, report["causes"][0], result, result["cases"][0], result["findings"][0]]
    section = PAGE.read_text(encoding="utf-8").partition("## JSON")[2].partition("\n## ")[0]
    assert [key for record in records for key in record if f"`{key}`" not in section] == []
