import os

import pytest

from evalpipe.errors import OutputError
from evalpipe.store.atomic import staged, write_atomic


def test_no_file_is_replaced_unless_all_can_be_written(tmp_path):
    good = tmp_path / "good"
    write_atomic(good, b"old")
    files = {good / "under a file": b"", good: b"new"}
    with pytest.raises(OutputError, match="under a file"), staged(files):
        pass
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"good": b"old"}


def test_files_are_as_readable_as_any_other(tmp_path):
    (tmp_path / "plain").write_bytes(b"")
    write_atomic(tmp_path / "atomic", b"")
    assert (tmp_path / "atomic").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomic(pipe, b"text")
        assert reader.read() == b"text"
