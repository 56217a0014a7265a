"""Rules of docs/data.md whose breach would change a figure without any error."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import evalpipe

ROWS = pl.DataFrame({"y": [1, 1, 0, 0], "p": [0.9, 0.2, 0.6, 0.1]})


def run(data=None, top=None, as_of=None, **dataset):
    config = {"dataset": {"target": "y", **dataset}, "models": {"m": {"scores": "p"}}}
    return evalpipe.run(
        config | {"intervals": {"replicates": 100}} | (top or {}), data, as_of=as_of
    )


def counts(results):
    return [results.value(count) for count in ("tp", "fn", "fp", "tn")]


@pytest.mark.parametrize(
    ("name", "write", "level"),
    [
        ("t.csv", pl.DataFrame.write_csv, "(missing)"),
        ("t.jsonl", pl.DataFrame.write_ndjson, "NA"),
        ("t.parquet", pl.DataFrame.write_parquet, "NA"),
    ],
)
def test_na_is_a_value_in_a_format_that_has_its_own_null(tmp_path, name, write, level):
    write(ROWS.with_columns(region=pl.Series(["NA", "EU"] * 2)), tmp_path / name)
    results = run(top={"slices": ["region"]}, path=str(tmp_path / name))
    assert set(results.estimates["level"].drop_nulls()) == {"EU", level}


def test_a_glob_passes_over_markers_and_lock_files(tmp_path):
    for name in ("t.csv", "_t.csv", "~$t.csv"):
        ROWS.write_csv(tmp_path / name)
    assert counts(run(path=str(tmp_path / "*.csv"))) == [1, 1, 1, 1]


@pytest.mark.parametrize("position", [1, 2, 3])
def test_sheets_are_numbered_from_one(tmp_path, position):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        for copies in (1, 2, 3):
            pl.concat([ROWS] * copies).write_excel(book)
    assert counts(run(path=str(tmp_path / "t.xlsx"), read={"sheet": position})) == [position] * 4


def test_a_row_with_no_key_in_the_joined_file_shifts_no_label(tmp_path):
    (tmp_path / "labels.csv").write_text("id,y\n,0\n1,1\n2,1\n3,0\n4,0\n")
    scores = {"id": [1, 2, 3, 4], "p": [0.9, 0.8, 0.2, 0.1]}
    results = run(scores, join={"path": str(tmp_path / "labels.csv"), "key": "id"})
    assert counts(results) == [2, 0, 0, 2]


def test_a_twelve_does_not_show_which_field_is_the_day():
    dates = pl.Series(["12/01/2025", "03/02/2025", "04/02/2025", "05/02/2025"])
    with pytest.raises(evalpipe.InputError, match="day first or month first"):
        run(ROWS.with_columns(t=dates), time="t")


def test_a_stored_time_with_a_zone_meets_the_window_in_utc():
    # Tokyo is nine hours ahead, so in UTC the first two are still on 1 January.
    times = [datetime(2025, 1, 2, hour, tzinfo=ZoneInfo("Asia/Tokyo")) for hour in (0, 8, 10, 16)]
    data = ROWS.with_columns(t=pl.Series(times).dt.convert_time_zone("Asia/Tokyo"))
    results = run(data, as_of=datetime(2025, 1, 2), time="t", window={"last": "1d"})
    assert counts(results) == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("total", "probabilities"), [(0.97, False), (0.98, True), (1.02, True), (1.03, False)]
)
def test_class_scores_are_probabilities_when_each_row_sums_to_about_one(total, probabilities):
    scores = np.eye(3) * 0.4 + 0.2
    scores[0] *= total
    results = evalpipe.evaluate([0, 1, 2], scores, classes=[0, 1, 2], intervals={"replicates": 100})
    assert (results.value("log_loss") is not None) == probabilities
