import pytest

from optim_db import BadInput
from optimcheck.results.baseline import reading

ENTRY = 'schema = 1\n[[known]]\noptimizer = "SGD"\nimpls = ["fused"]\nreason = "naïve kernel"\n'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no schema number"),
        ("schema = 2\n[[waivers]]\n", "its schema is 2"),
        ('schema = "1"', "no schema number"),
        ('{"schema": 1}', "not valid TOML"),
        (ENTRY + 'reason = "again"', "not valid TOML"),
        (ENTRY.replace("[[known]]", "[known]"), "double brackets"),
        (ENTRY.replace("known", "knwon"), "did you mean known"),
        (
            ENTRY.replace("impls", "impl"),
            r"entry 1 \(SGD\): unknown key 'impl'; did you mean impls",
        ),
        (
            ENTRY.replace('["fused"]', '"fused"'),
            r"impls must be a list, not 'fused'; write \['fused'\]",
        ),
        (ENTRY.replace("naïve kernel", " "), "its reason is empty"),
        (ENTRY + 'checks = ["refrence"]', "did you mean reference"),
        (ENTRY + "since = 2.4", "since must be a string"),
        (ENTRY + 'before = "next"', "not a torch release"),
        (ENTRY + 'when = "maximize"', "when must be a table"),
        (ENTRY + 'intermittent = "no"', "intermittent must be true or false"),
        (ENTRY.encode("utf-16"), "save it as UTF-8"),
        (ENTRY.encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "old.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(BadInput, match=rf"old\.toml: .*{cause}"):
        reading.read(path)


def test_a_file_cut_short_anywhere_never_waives_more(tmp_path):
    whole = reading.parse(ENTRY, tmp_path)
    for length in range(len(ENTRY)):
        try:
            assert reading.parse(ENTRY[:length], tmp_path) in ([], whole)
        except BadInput as error:
            assert str(error).startswith(str(tmp_path))


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = ENTRY.replace('"naïve kernel"', '"""naïve\nkernel"""')
    path = tmp_path / "windows.toml"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert reading.read(path) == reading.parse(text, path)


def test_the_gate_refuses_a_bad_or_absent_file_before_it_runs(cli, tmp_path):
    assert cli("--baseline", "old.toml") == (
        2,
        "optimcheck: old.toml: no such file; --update-baseline creates it\n",
    )
    (tmp_path / "old.toml").write_text(ENTRY[:-8], encoding="utf-8")
    for more in ([], ["--update-baseline"]):
        status, output = cli("--baseline", "old.toml", *more)
        assert status == 2
        assert output.startswith("optimcheck: old.toml: not valid TOML")


def test_the_gate_refuses_an_implementation_that_the_optimizer_lacks(cli, tmp_path):
    (tmp_path / "old.toml").write_text(ENTRY.replace("fused", "fuzed"), encoding="utf-8")
    status, output = cli("SGD", "--baseline", "old.toml")
    assert status == 2
    assert "entry 1 (SGD): unknown implementation 'fuzed'; did you mean fused" in output
