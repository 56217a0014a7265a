"""Each row of a folder of files counts once, and keeps its own values."""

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
