"""A stored value is read as what it stands for."""

import sqlite3
import struct
from contextlib import closing
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import evalpipe
from evalpipe.errors import InputError
from tests.data.reading import load, pairs, write

PANDAS = pd.DataFrame({"y": [1, 0], "p": [0.7, 0.1]})
ROWS = [("1", 0.7), ("0", 0.1)]
DAY = datetime(2022, 7, 1)
DAYS = (DAY - datetime(1960, 1, 1)).days


def test_statas_float_meets_its_cutoff(tmp_path):
    PANDAS.astype({"p": "float32"}).to_stata(tmp_path / "t.dta", write_index=False)
    assert pairs(load(tmp_path / "t.dta")) == ROWS
    assert pairs(load(tmp_path / "t.dta", where="p >= 0.7")) == ROWS[:1]


def test_a_short_sas_number_meets_its_cutoff(tmp_path):
    pyreadstat.write_xport(PANDAS, tmp_path / "t.xpt", file_format_version=5)
    whole = bytearray((tmp_path / "t.xpt").read_bytes())
    # As under `length p 4`: the second of the 140-byte descriptions, and each 16-byte row.
    struct.pack_into(">h", whole, whole.index(b"NAMESTR") // 80 * 80 + 80 + 140 + 4, 4)
    rows = whole[-80:-68] + whole[-64:-52]
    (tmp_path / "t.xpt").write_bytes(whole[:-80] + rows.ljust(80))
    assert pyreadstat.read_xport(tmp_path / "t.xpt")[0]["p"][0] < 0.7
    assert pairs(load(tmp_path / "t.xpt")) == ROWS


@pytest.mark.parametrize(
    ("kind", "display", "number", "day"),
    [
        ("dta", "%tcCCYY-NN-DD_HH:MM:SS", DAYS * 86_400_000, "2022-07-01"),
        ("dta", "%tdDD/NN/CCYY", DAYS, "2022-07-01"),
        ("dta", "%-td", DAYS, "2022-07-01"),
        ("dta", "%tw", 62 * 52 + 1, "2022-01-08"),
        ("dta", "%tm", 62 * 12 + 6, "2022-07-01"),
        ("dta", "%tm", -1, "1959-12-01"),
        ("dta", "%tq", 62 * 4 + 2, "2022-07-01"),
        ("dta", "%th", 62 * 2 + 1, "2022-07-01"),
        ("dta", "%ty", 2022, "2022-01-01"),
        ("xpt", "E8601DZ.", DAYS * 86_400, "2022-07-01"),
        ("xpt", "DTDATE9.", DAYS * 86_400, "2022-07-01"),
        ("xpt", "MONYY7.", DAYS, "2022-07-01"),
        ("xpt", "YYQ6.", DAYS, "2022-07-01"),
        ("xpt", "DATE9.", DAYS, "2022-07-01"),
        ("sav", "EDATE10", (DAY - datetime(1582, 10, 14)).total_seconds(), "2022-07-01"),
        ("sav", "DATETIME20", (DAY - datetime(1582, 10, 14)).total_seconds(), "2022-07-01"),
        ("sav", "MOYR8", (DAY - datetime(1582, 10, 14)).total_seconds(), "2022-07-01"),
    ],
)
def test_a_format_makes_a_number_a_date(tmp_path, kind, display, number, day):
    writer = getattr(pyreadstat, f"write_{kind.replace('xpt', 'xport')}")
    writer(PANDAS.assign(t=float(number)), tmp_path / f"t.{kind}", variable_format={"t": display})
    assert load(tmp_path / f"t.{kind}", time="t").summary.first_time.startswith(day)


@pytest.mark.parametrize("number", [int, float, str])
def test_a_sparse_vector_whatever_type_its_size_has(number):
    vectors = [
        {"type": number(0), "size": number(3), "indices": [number(1)], "values": [0.7]},
        {"type": number(1), "size": None, "indices": None, "values": [0.9, 0.1, 0.0]},
    ]
    assert pairs(load({"y": [1, 0], "v": vectors}, models={"m": {"scores": "v[1]"}})) == ROWS


def tagged(path, **dataset):
    models = {"m": {"predictions": "guess"}}
    keys = {"path": str(path), "target": "tags", "tags": "|", **dataset}
    return evalpipe.run({"dataset": keys, "models": models})


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize(("other", "right"), [({}, 2 / 3), ({"id": ["1", None, "3"]}, 1 / 2)])
def test_a_blank_row_has_no_tag_unless_it_lacks_what_all_others_have(tmp_path, name, other, right):
    frame = pl.DataFrame({"tags": ["a|b", None, "a"], "guess": ["a|b", None, "b"], **other})
    (frame.write_csv if name == "t.csv" else frame.write_excel)(tmp_path / name)
    assert tagged(tmp_path / name).value("subset_accuracy") == pytest.approx(right)
    read = load(tmp_path / name, target="tags", tags="|", models={"m": {"predictions": "guess"}})
    assert any("blank cells" in note for note in read.summary.notes) == (not other)


@pytest.mark.parametrize("rows", ["legal.,legal\n", "legal,legal.\n" * 3])
def test_a_tag_with_a_full_stop_is_refused_until_it_is_recoded(tmp_path, rows):
    path = write(tmp_path, f"tags,guess\nlegal|tax,legal|tax\n{rows}")
    with pytest.raises(InputError, match=r"both 'legal' and 'legal\.'"):
        tagged(path)
    assert tagged(path, recode={"legal.": "legal"}).value("subset_accuracy") == 1


@pytest.mark.parametrize("third", ["V10", "other"])
@pytest.mark.parametrize("declared", [False, True])
def test_codes_that_look_like_one_number(tmp_path, third, declared):
    codes = ["250.0", "250.00", third]
    path = write(tmp_path, f"y,guess\n250.0,250.0\n250.00,250.0\n250.00,250.00\n{third},{third}\n")
    keys = {"path": str(path), "target": "y", "classes": codes if declared else None}
    models = {"m": {"predictions": "guess"}}
    assert load(None, models=models, **keys).summary.classes == codes
    assert evalpipe.run({"dataset": keys, "models": models}).value("accuracy") == 0.75


def test_a_code_that_is_only_predicted_is_no_hit():
    results = evalpipe.evaluate(
        ["250.0", "250.0", "V10"], predictions=["250.0", "250.00", "V10"], positive="V10"
    )
    assert results.value("accuracy") == pytest.approx(2 / 3)


def test_codes_as_tags(tmp_path):
    path = write(tmp_path, "tags,guess\n250.0|V10,250.0|V10\n250.00,250.0\n")
    assert tagged(path).value("subset_accuracy") == 0.5


def test_numbers_alone_are_still_one_class(tmp_path):
    path = write(tmp_path, "y,p\n1,0.9\n1.0,0.9\n1.00,0.8\nTrue,0.7\n0,0.1\n")
    assert load(path).summary.classes == ["0", "1"]


@pytest.mark.parametrize("argument", ["scores", "weight", "slices", "models", "frame"])
def test_indexes_in_different_orders_are_refused(argument):
    y, p = pd.Series([0, 0, 1, 1]), pd.Series([0.1, 0.2, 0.8, 0.9])
    given = {
        "scores": {"scores": p[::-1]},
        "weight": {"weight": p[::-1]},
        "slices": {"slices": {"site": y[::-1]}},
        "models": {"scores": {"a": p, "b": p[::-1]}},
        "frame": {"slices": y[::-1].to_frame("site")},
    }
    with pytest.raises(InputError, match="The index of"):
        evalpipe.evaluate(y, **{"scores": p} | given[argument])


def test_a_default_index_beside_that_of_a_test_split_goes_by_position():
    y = pd.Series([0, 0, 1, 1], index=[9, 2, 0, 7])
    assert evalpipe.evaluate(y, pd.Series(np.arange(4) / 4)).value("roc_auc") == 1


@pytest.mark.parametrize(
    "source",
    [
        "query: SELECT * FROM t, connection: 'sqlite://s.db'",
        "query: SELECT * FROM t, connection: 'sqlite:///s.db'",
        "path: '*.csv'",
        "path: '${STEM}.csv'",
    ],
)
def test_a_base_config_keeps_its_own_data(tmp_path, monkeypatch, source):
    monkeypatch.setenv("STEM", "s")
    for folder, frame in {"base [1]": PANDAS, "child": PANDAS.assign(y=[0, 1])}.items():
        write(tmp_path / folder, frame.to_csv(index=False), "s.csv")
        with closing(sqlite3.connect(tmp_path / folder / "s.db")) as database:
            frame.to_sql("t", database)
    base = f"dataset: {{target: y, {source}}}\nmodels: {{m: {{scores: p}}}}"
    write(tmp_path, base, "base [1]/base.yaml")
    child = write(tmp_path, "extends: ../base [1]/base.yaml", "child/child.yaml")
    assert evalpipe.run(child).value("roc_auc") == 1
