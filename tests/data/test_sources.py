"""Each format, written by the library that users write it with."""

import sys
import threading
from datetime import datetime, timedelta
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from tests.data.reading import TRAINED, levels, load, pairs, refusal, write

COLUMNS = {"y": [1, 0, 1], "p": [0.75, 0.25, 0.5]}
FRAME, PANDAS = pl.DataFrame(COLUMNS), pd.DataFrame(COLUMNS)
ROWS = [("1", 0.75), ("0", 0.25), ("1", 0.5)]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["records", "split", "columns", "index", "table", "values"])
def test_pandas_json(tmp_path, orient, indent):
    path = write(tmp_path, PANDAS.to_json(orient=orient, indent=indent), "t.json")
    if orient == "values":
        assert "read.columns" in refusal(path)
    assert pairs(load(path, read={"columns": ["y", "p"]} if orient == "values" else {})) == ROWS


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        ("write_parquet", "part-0000"),
        ("write_parquet", "t.parquet.gzip"),
        ("write_parquet", "t.csv"),
        ("write_ipc", "t.bin"),
        ("write_ipc_stream", "t.arrow"),
    ],
)
def test_parquet_and_arrow_are_known_by_their_content(tmp_path, writer, name):
    getattr(FRAME, writer)(tmp_path / name)
    assert pairs(load(tmp_path / name)) == ROWS


@pytest.mark.parametrize("kind", ["sav", "dta"])
@pytest.mark.parametrize("positive", ["ill", "1"])
def test_value_labels_name_the_classes(tmp_path, kind, positive):
    path, labels = tmp_path / f"t.{kind}", {"y": {0: "well", 1: "ill"}}
    getattr(pyreadstat, f"write_{kind}")(PANDAS, path, variable_value_labels=labels)
    dataset = load(path, positive=positive)
    assert pairs(dataset) == [("ill", 0.75), ("well", 0.25), ("ill", 0.5)]
    assert dataset.summary.positive == "ill"


def test_a_sas_transport_file(tmp_path):
    pyreadstat.write_xport(PANDAS, tmp_path / "t.xpt")
    assert pairs(load(tmp_path / "t.xpt")) == ROWS


@pytest.mark.parametrize(
    ("module", "name", "extra"),
    [("pyreadstat", "t.sav", "readstat"), ("deltalake", "t/_delta_log/0.json", "delta")],
)
def test_a_missing_extra_is_named_with_its_command(tmp_path, monkeypatch, module, name, extra):
    write(tmp_path, "x", name)
    monkeypatch.setitem(sys.modules, module, None)
    message = refusal(tmp_path / name.split("/")[0])
    assert all(part in message for part in ("pip install", f"[{extra}]"))


def test_a_hidden_sheet_is_not_the_one_meant(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        FRAME.with_columns(p=0.1).write_excel(book, "Old")
        FRAME.write_excel(book, "New")
        book.get_worksheet_by_name("New").activate()
        book.get_worksheet_by_name("Old").hide()
    dataset = load(tmp_path / "t.xlsx")
    assert pairs(dataset) == ROWS
    assert "New" in dataset.summary.source


def test_a_stray_cell_in_the_far_corner_is_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        FRAME.write_excel(book, "Scores")
        book.get_worksheet_by_name("Scores").write("XFD1048576", "x")
    assert "XFD1048576" in refusal(tmp_path / "t.xlsx")


def test_a_server_that_takes_no_ranges(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    FRAME.write_csv(tmp_path / "t.csv")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.handle_request, daemon=True).start()
        assert pairs(load(f"http://127.0.0.1:{web.server_port}/t.csv")) == ROWS


@pytest.mark.parametrize(
    ("times", "read"),
    [
        (pd.to_datetime(["2024-03-01T05:30+05:30"] * 3), {}),
        (pd.PeriodIndex(["2024-03"] * 3, freq="M"), {}),
        (pd.PeriodIndex(["2024-03-01"] * 3, freq="D"), {}),
        ([1709251200000] * 3, {}),
        ([1709251200] * 3, {"date_format": "%s"}),
        (["1709251200000"] * 3, {"date_format": "%s"}),
    ],
    ids=["offset", "month", "day", "milliseconds", "seconds", "milliseconds called seconds"],
)
def test_times_as_libraries_store_them(tmp_path, times, read):
    PANDAS.assign(t=times).to_parquet(tmp_path / "t.parquet")
    assert pairs(load(tmp_path / "t.parquet")) == ROWS
    dataset = load(tmp_path / "t.parquet", time="t", read=read)
    assert dataset.summary.first_time.startswith("2024-03-01")


@pytest.mark.parametrize(
    ("time", "keys", "said"),
    [
        ("9" * 17, {"read": {"date_format": "%s"}}, "line 2"),
        ("0000-01-01", {}, "line 2"),
    ],
)
def test_times_out_of_range_are_named(tmp_path, time, keys, said):
    path = write(tmp_path, f"y,p,t\n1,0.5,{time}\n0,0.2,{time}\n")
    assert said in refusal(path, time="t", **keys)


def test_a_window_longer_than_the_calendar_keeps_every_row():
    dataset = load(COLUMNS | {"t": ["2024-03-01"] * 3}, time="t", window={"last": "9999y"})
    assert pairs(dataset) == ROWS


def test_a_duration_as_a_slice():
    waits = [timedelta(days=n) for n in (1, 2, 1)]
    first, second, third = levels(load(COLUMNS | {"wait": waits}, top={"slices": ["wait"]}))
    assert first == third != second


def test_a_feature_with_a_zone_in_one_file_and_none_in_the_next(tmp_path):
    naive = FRAME.with_columns(seen=datetime(2024, 3, 1))
    naive.write_parquet(tmp_path / "a.parquet")
    zoned = naive.with_columns(pl.col("seen").dt.replace_time_zone("UTC"))
    zoned.write_parquet(tmp_path / "b.parquet")
    assert load(tmp_path / "*.parquet", models=TRAINED).summary.rows == 6
