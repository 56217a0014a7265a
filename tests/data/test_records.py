"""We read the records that Python's `csv` module reads, or we refuse."""

from collections import Counter

import pytest

from tests.data.csv_oracle import compare
from tests.data.reading import load, pairs, refusal, write

BASE = [("1", 0.9), ("1", 0.8), ("0", 0.6), ("1", 0.4), ("0", 0.3), ("0", 0.1)]
BOTH_WAYS = pytest.mark.parametrize("options", [{}, {"streaming": True}], ids=["held", "streamed"])


def with_notes(folder, first, second):
    notes = ["x", first, "x", "x", second, "x"]
    lines = (f"{y},{p},{note}\n" for (y, p), note in zip(BASE, notes, strict=True))
    return write(folder, "y,p,note\n" + "".join(lines))


def test_random_text_is_read_as_csv_reads_it(tmp_path):
    outcomes = Counter(compare(seed, tmp_path) for seed in range(400))
    assert outcomes["read"] > 200
    assert outcomes["refused"] > 20


@BOTH_WAYS
def test_inch_marks_swallow_no_rows(tmp_path, options):
    assert pairs(load(with_notes(tmp_path, '5" nail', '7" nail'), options=options)) == BASE


@BOTH_WAYS
def test_escaped_quotes_swallow_no_rows(tmp_path, options):
    path = with_notes(tmp_path, r'"a 5\" screen"', r'"a 5\" screen"')
    assert pairs(load(path, options=options)) == BASE
    path = with_notes(tmp_path, r'"5\", wide"', r'"7\", wide"')
    assert all(part in refusal(path, options=options) for part in ("line 3", "read.escape"))
    assert pairs(load(path, read={"escape": "\\"}, options=options)) == BASE


@BOTH_WAYS
def test_a_quote_that_opens_a_field_by_accident_is_named(tmp_path, options):
    path = with_notes(tmp_path, '"Tis true', '"Twas not')
    assert all(part in refusal(path, options=options) for part in ("line 3", "read.quote"))
    assert pairs(load(path, read={"quote": "none"}, options=options)) == BASE


def test_a_long_cell_before_a_blank_last_line(tmp_path):
    path = with_notes(tmp_path, "x" * 200_000, "x")
    path.write_text(path.read_text() + "\n")
    assert pairs(load(path)) == BASE


@pytest.mark.parametrize("row", ["1,0.5,{}\n", '1,0.5,"{}"\n'])
def test_a_cell_past_the_limit_is_refused(tmp_path, row):
    message = refusal(write(tmp_path, "y,p,note\n0,0.1,x\n" + row.format("x" * 33 * 2**20)))
    assert all(part in message for part in ("line 3", "32 MiB"))


def test_columns_past_the_limit_are_refused(tmp_path):
    header = "y,p," + ",".join(f"c{n}" for n in range(100_000))
    assert "100,000" in refusal(write(tmp_path, f"{header}\n{header}\n"))
