import os
from pathlib import Path

import pytest

from optim_db import BadInput
from optimcheck.core import files


@pytest.mark.parametrize(
    ("error", "raised"),
    [(OSError(28, "No space left"), BadInput), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_write_that_fails_midway_leaves_the_old_file(tmp_path, monkeypatch, error, raised):
    def half(path, content):
        path.write_text(content[:2].decode())
        raise error

    path = tmp_path / "baseline.toml"
    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(raised):
        files.write(path, "new text")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(path.name, "old")]


def test_a_write_keeps_a_link_and_the_mode(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    files.write(link, "new")
    assert (link.is_symlink(), target.read_text()) == (True, "new")
    assert target.stat().st_mode & 0o777 == 0o600


def test_a_write_makes_its_folder(tmp_path):
    files.write(tmp_path / "a" / "b.json", "é")
    assert files.read(tmp_path / "a" / "b.json") == "é"


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    files.require_writable(pipe)
    files.write(pipe, "text")
    assert os.read(reader, 10) == b"text"
    os.close(reader)
