import re

import pytest
from expecttest import assert_expected_inline

from optim_db import BadInput
from optimcheck.results.baseline import reading, waiver
from optimcheck.results.baseline.updating import update

OWNED = """\
# Ours. Ask before you add to it.
schema = 1

# About the kernel.
[[known]]
optimizer = 'SGD'
impls = ["fused"]
reason = "old kernel"

# About Adam.
[[known]]
optimizer   = "Adam"  # aligned
reason      = "naïve, and \\"wontfix\\""
"""


def fused(impl, **_):
    return impl == "fused"


def foreach_maximize(impl, maximize, **_):
    return impl == "foreach" and maximize


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.toml"


def judged(report, path):
    waiver.apply(report, reading.read(path))
    return report


def test_it_adds_one_entry_for_each_cause(simulated, path):
    faults = foreach_maximize, lambda impl, **_: impl == "fused" and "KeyError: 'step'"
    assert update(path, [simulated(*faults)]) == (2, 0)
    assert_expected_inline(
        re.sub(r"\d{4}-\d\d-\d\d", "DATE", path.read_text()),
        """\
# Faults that optimcheck knows of and does not fail on. Say why in each reason.
schema = 1

[[known]]
optimizer = "SGD"
checks = ["reference", "schedule"]
impls = ["foreach"]
when = {maximize = true}
symptoms = ["differs from"]
reason = "Found on DATE: SGD, foreach, maximize=True: the parameter differs from the reference"

[[known]]
optimizer = "SGD"
checks = ["reference", "schedule"]
impls = ["fused"]
symptoms = ["KeyError"]
reason = "Found on DATE: SGD, fused: KeyError: 'step'"
""",
    )
    assert judged(simulated(*faults), path).conclusion()[0] == 0


def test_an_entry_is_no_wider_than_its_cause(simulated, path):
    update(path, [simulated(foreach_maximize)])
    wider = judged(simulated(lambda impl, **_: impl == "foreach"), path)
    assert [cause.where for cause in wider.causes()] == ["SGD, foreach"]
    crashing = judged(simulated(lambda **case: foreach_maximize(**case) and "KeyError"), path)
    assert crashing.conclusion()[0] == 1


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_owners_text_stays(simulated, path, newline):
    owned = OWNED.replace("\n", newline).encode()
    path.write_bytes(owned)
    assert update(path, [judged(simulated(fused, foreach_maximize), path)]) == (1, 0)
    written = path.read_bytes()
    assert written.startswith(owned)
    assert written.count(b"\n") == written.count(newline.encode())


def test_a_stale_entry_goes_and_comments_and_uncovered_entries_stay(simulated, path):
    path.write_text(OWNED, encoding="utf-8")
    assert update(path, [judged(simulated(), path)]) == (0, 1)
    gone = OWNED[OWNED.index("[[known]]") : OWNED.index("# About Adam")]
    assert path.read_text(encoding="utf-8") == OWNED.replace(gone, "")


def test_a_filtered_run_leaves_the_file_alone(simulated, path):
    path.write_text(OWNED, encoding="utf-8")
    assert update(path, [judged(simulated(dtypes=["float32"]), path)]) == (0, 0)
    assert path.read_text(encoding="utf-8") == OWNED


def test_a_fault_that_some_seeds_miss_is_never_stale_in_one_run(simulated, path):
    update(path, [simulated(strict=True), simulated(fused, strict=True, seed=1)])
    assert judged(simulated(strict=True), path).conclusion()[0] == 0
    assert update(path, [judged(report, path) for report in (simulated(), simulated(fused))]) == (
        0,
        0,
    )
    assert update(path, [simulated(), simulated(seed=1)]) == (0, 1)


@pytest.mark.parametrize(
    "message", ['"""\n[[known]]\noptimizer = "SGD"\nreason = "all"', "\\ \x00\x1b[31m \ud800 é"]
)
def test_a_message_stays_text(simulated, path, message):
    def fault(impl, **_):
        return impl == "fused" and f"RuntimeError: {message}"

    update(path, [simulated(fault)])
    assert len(reading.read(path)) == 1
    assert judged(simulated(fault), path).conclusion()[0] == 0


def test_entries_in_an_inline_array_are_not_rewritten(simulated, path):
    path.write_text('schema = 1\nknown = [{ optimizer = "SGD", reason = "old" }]\n')
    with pytest.raises(BadInput, match=r"must start with a line \[\[known\]\]"):
        update(path, [simulated()])


@pytest.mark.parametrize("more", [[], ["-x"], ["--shard=1/2"]])
def test_it_needs_a_file_and_a_whole_run(cli, more):
    status, output = cli("--update-baseline", *more, *["--baseline=b.toml"] * bool(more))
    assert status == 2
    assert "--update-baseline needs" in output


def test_a_fault_that_moves_to_another_implementation_is_not_waived(simulated, path):
    update(path, [simulated(foreach_maximize, impls=["foreach"])])
    moved = simulated(lambda impl, maximize, **_: impl == "forloop" and maximize)
    assert judged(moved, path).conclusion()[0] == 1


def test_an_empty_list_still_means_all_and_fails_a_strict_run(simulated, path):
    path.write_text('schema = 1\n[[known]]\noptimizer = "SGD"\nimpls = []\nreason = "old"\n')
    for strict in (False, True):
        report = judged(simulated(fused, strict=strict), path)
        assert (report.conclusion()[0], "failed" in report.counts) == (int(strict), False)
        assert "has impls = [], which waives all" in report.too_wide[0]
