"""Each row of a folder of files counts once, and keeps its own values."""

import json
import struct

import polars as pl
import pytest

from tests.data.reading import levels, load, pairs, refusal, write

FRAME = pl.DataFrame({"y": [1, 0], "p": [0.75, 0.25]})
ROWS = [("1", 0.75), ("0", 0.25)]


def parquet(folder, name, frame=FRAME):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    frame.write_parquet(folder / name)
    return folder / name


@pytest.mark.parametrize("pattern", ["p=0.9/t.parquet", "p=0.9/*.parquet", "*/*.parquet"])
def test_a_folder_never_overrides_a_column(tmp_path, pattern):
    parquet(tmp_path, "p=0.9/t.parquet")
    assert pairs(load(tmp_path / pattern)) == ROWS


def test_only_folders_below_the_fixed_part_are_columns(tmp_path):
    for store in ("007", "7"):
        parquet(tmp_path, f"team=a/store={store}/t.parquet")
    pattern = tmp_path / "team=a/*/*.parquet"
    assert levels(load(pattern, top={"slices": ["store"]})) == ["007", "007", "7", "7"]
    assert "no column 'team'" in refusal(pattern, top={"slices": ["team"]})


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_file_with_two_names_counts_once(tmp_path, link):
    getattr(tmp_path / "latest.parquet", link)(parquet(tmp_path, "a.parquet"))
    assert pairs(load(tmp_path / "*.parquet")) == ROWS


def test_unfinished_and_hidden_work_is_passed_over(tmp_path):
    for name in ("_day=1/a.parquet", "_temporary/0/a.parquet", ".cache/a.parquet", "_a.parquet"):
        parquet(tmp_path / "_out", name)
    assert pairs(load(tmp_path / "_out/**/*.parquet")) == ROWS


def test_an_empty_file_in_a_glob_is_passed_over_and_said(tmp_path):
    parquet(tmp_path, "a.parquet")
    write(tmp_path, "", "b.parquet")
    dataset = load(tmp_path / "*.parquet")
    assert pairs(dataset) == ROWS
    assert any("b.parquet" in note for note in dataset.summary.notes)


@pytest.mark.parametrize("tail", ["", "*.parquet", "**/*.parquet"])
def test_a_delta_table_gives_its_current_rows(tmp_path, tail):
    FRAME.with_columns(p=0.5).write_delta(tmp_path / "table")
    FRAME.write_delta(tmp_path / "table", mode="overwrite")
    assert pairs(load(tmp_path / "table" / tail)) == ROWS


def test_some_files_of_a_delta_table_are_refused(tmp_path):
    by_day = {"partition_by": "day"}
    FRAME.with_columns(day=1).write_delta(tmp_path / "table", delta_write_options=by_day)
    assert "Delta table" in refusal(tmp_path / "table/day=1/*.parquet")


def test_a_name_too_long_for_the_file_system(tmp_path):
    assert "too long" in refusal(tmp_path / f"{'a' * 300}.csv")


def delete_by_vector(table, row):
    """Adds a commit that deletes one row of the only file, with an inline deletion vector."""
    log = table / "_delta_log"
    actions = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
    (added,) = (action["add"] for action in actions if "add" in action)
    # The magic number, then a 64-bit roaring bitmap of one bucket with one array of one value.
    vector = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, row)
    z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = struct.unpack(">9I", vector.ljust(36, b"\0"))
    inline = "".join(z85[word // 85**power % 85] for word in words for power in range(4, -1, -1))
    deleted = {"storageType": "i", "pathOrInlineDv": inline, "sizeInBytes": 34, "cardinality": 1}
    commit = [
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"deletionVector": deleted}},
    ]
    (log / f"{1:020}.json").write_text("\n".join(map(json.dumps, commit)))


@pytest.mark.parametrize("name", ["plain", "my tables", "données", "100% #1"])
def test_rows_that_a_deletion_vector_marks_are_gone(tmp_path, name):
    options = {"configuration": {"delta.enableDeletionVectors": "true"}}
    pl.concat([FRAME, FRAME[:1]]).write_delta(tmp_path / "t", delta_write_options=options)
    delete_by_vector(tmp_path / "t", 2)
    assert pairs(load((tmp_path / "t").rename(tmp_path / name))) == ROWS


def test_a_delta_table_whose_columns_are_mapped(tmp_path):
    options = {"configuration": {"delta.columnMapping.mode": "name"}}
    FRAME.write_delta(tmp_path, delta_write_options=options)
    assert "y" not in pl.read_parquet_schema(next(tmp_path.rglob("*.parquet")))
    assert pairs(load(tmp_path)) == ROWS


def test_a_delta_table_gives_its_rows_in_one_order(tmp_path):
    rows = pl.DataFrame({"y": [0, 1] * 10, "p": [n / 20 for n in range(20)], "day": range(20)})
    rows.write_delta(tmp_path, delta_write_options={"partition_by": "day"})
    assert len({tuple(pairs(load(tmp_path))) for _ in range(5)}) == 1
